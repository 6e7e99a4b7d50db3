"""What one run may spend. docs/compiler.md states these limits."""

import math
import resource
import sys
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from handlers.runtime.errors import RunError

CHARACTERS_PER_STEP = 128
ITEMS_PER_STEP = 8
_STEPS_BETWEEN_CHECKS = 1000


@dataclass(frozen=True)
class Limits:
    """The most that one run of a handler or of a plain program may use."""

    steps: float
    """A statement is a step, and so is work on a few items or many characters. A loop that never
    ends meets this limit first, and at the same block each time."""
    seconds: float
    """A backstop for slow steps. It is processor time, so a busy machine does not shorten it."""
    depth: int
    digits: int
    characters: int
    items: int
    megabytes: int | None = None
    """How far the process may grow. Passes share a process, so only steps bound their memory."""


PASS = Limits(50_000, 0.25, depth=100, digits=300, characters=100_000, items=10_000)
PROGRAM = Limits(
    50_000_000, 5, depth=2000, digits=4300, characters=10_000_000, items=1_000_000, megabytes=200
)


def _peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


class Meter:
    """What one run has used so far. `METER` holds the meter of the current run."""

    __slots__ = (
        "_baseline",
        "_next_check",
        "clock",
        "depth",
        "limits",
        "seconds",
        "steps",
        "trace",
    )

    def __init__(self, limits: Limits, trace: list[str] | None = None) -> None:
        self.limits = limits
        self.trace = trace
        self.steps = 0
        self.depth = 0
        self.seconds = 0.0
        self.clock: float | None = None
        """The processor time at the last check. A pass clears it after each await, so that other
        passes' time is not charged to this one."""
        self._next_check = _STEPS_BETWEEN_CHECKS
        self._baseline = _peak_megabytes() if limits.megabytes else 0

    def check(self) -> None:
        """Raises `RunError` if the run is past its limit on steps, time or memory."""
        limits = self.limits
        if self.steps > limits.steps:
            message = f"It was stopped after {limits.steps:,} steps. Does it ever end?"
            raise RunError("too_many_steps", message)
        self._next_check = self.steps + _STEPS_BETWEEN_CHECKS
        now = time.thread_time()
        self.seconds += now - (now if self.clock is None else self.clock)
        self.clock = now
        if self.seconds > limits.seconds:
            message = f"It was stopped after {limits.seconds:g} seconds. Does it ever end?"
            raise RunError("too_slow", message)
        if limits.megabytes and _peak_megabytes() - self._baseline > limits.megabytes:
            raise RunError("too_large", f"Its values take more than {limits.megabytes} MB.")


# Generated Python that is imported and called by hand has no run to charge.
_UNMETERED = Meter(
    Limits(math.inf, math.inf, PROGRAM.depth, PROGRAM.digits, PROGRAM.characters, PROGRAM.items)
)
METER = ContextVar("meter", default=_UNMETERED)


def spend(steps: int) -> None:
    """Charges steps to the current run, and checks its limits every so often."""
    meter = METER.get()
    meter.steps += steps
    if meter.steps >= meter._next_check:
        meter.check()


def allow_text(length: int) -> None:
    """Charges for a text that is about to be made, and refuses one that would be too long."""
    if length >= CHARACTERS_PER_STEP:
        if length > (limit := METER.get().limits.characters):
            raise RunError("too_large", f"The text would have more than {limit:,} characters.")
        spend(length // CHARACTERS_PER_STEP)


def allow_list(length: int, work: int | None = None) -> None:
    """Charges for a list that is about to be made, and refuses one that would be too long.

    `work` is how many items the operation touches, if that is not all of them.
    """
    if length >= ITEMS_PER_STEP:
        if length > (limit := METER.get().limits.items):
            raise RunError("too_large", f"The list would have more than {limit:,} items.")
        spend((length if work is None else work) // ITEMS_PER_STEP)


def allow_number(bits: float) -> None:
    """Charges for a whole number of this size, and refuses one that has too many digits."""
    if bits > 64:
        if bits * math.log10(2) > (limit := METER.get().limits.digits):
            raise RunError("too_large", f"The number would have more than {limit:,} digits.")
        spend(int(bits) // 256)


def charged(value: Any) -> Any:
    """Charges for a value that has just been made, and returns it.

    Use it only where the value cannot be much larger than its inputs. Elsewhere, call `allow_text`
    or `allow_list` before making it.
    """
    if type(value) is int:
        allow_number(value.bit_length())
    elif type(value) is str:
        allow_text(len(value))
    elif type(value) is list:
        allow_list(len(value))
    return value


def weigh(value: Any, measure: Callable[[str], int] = len) -> int:
    """Charges for a walk through a value, and returns about how long it is as text.

    A list can hold another twice, and that one a third, so a few steps make a value that would
    take years to print or compare. Python does those in C, where nothing can stop it.
    """
    if type(value) is str:
        spend(len(value) // CHARACTERS_PER_STEP)
        return len(value)
    if type(value) is not list and type(value) is not dict:
        return 1
    limits = METER.get().limits
    length = count = 0
    level = [value]
    for _ in range(limits.depth):
        below = []
        for holder in level:
            items = [*holder, *holder.values()] if type(holder) is dict else holder
            count += len(items)
            if count > 2 * limits.items:
                message = (
                    f"With the lists in it, the list has more than {2 * limits.items:,} items."
                )
                raise RunError("too_large", message)
            spend(1 + len(items) // 2)
            for item in items:
                if type(item) is str:
                    length += measure(item)
                elif type(item) is int:
                    length += item.bit_length() // 4
                elif type(item) is list or type(item) is dict:
                    below.append(item)
        if not below:
            spend(length // CHARACTERS_PER_STEP)
            return length + 2 * count
        level = below
    raise RunError("too_deep", f"A list holds itself, or lists more than {limits.depth} deep.")
