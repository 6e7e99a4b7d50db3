"""The one way to run a handler, and the one way to run a plain program."""

import sys
from collections.abc import Callable
from random import Random

from codegen import Compiled
from handlers.record import Inputs, Port, Record
from handlers.runtime.loader import Handler, build, locate, namespace
from handlers.runtime.meter import METER, PASS, PROGRAM, Limits, Meter, allow_text
from handlers.runtime.ops import text_of
from handlers.runtime.passes import PassEnded


async def run_pass(
    handler: Handler, inputs: Inputs, port: Port, trace: list[str] | None = None
) -> Record:
    """Makes one pass, and returns its record. An error in the handler or its context becomes a
    record too. Passes that overlap must each have their own asyncio task, to have their own meter.

    `trace` is filled with the ids of the statement blocks that the pass enters, in order.
    """
    ticket = handler.begin(inputs, port)
    about = inputs.context.get("ticket")
    if isinstance(about, dict) and about.get("status", handler.status) != handler.status:
        return ticket.record("stale")
    outer = METER.get()
    METER.set(Meter(PASS, trace))
    try:
        await (handler.handle if trace is None else handler.traced_handle)(ticket)
    except PassEnded as end:
        return ticket.record(end.ending, end.due_at)
    except Exception as error:
        return ticket.record("processing_error", error=locate(error, handler.compiled))
    finally:
        METER.set(outer)
    return ticket.run_out()


def run_program(
    compiled: Compiled,
    write: Callable[[str], object],
    seed: int | None = None,
    limits: Limits = PROGRAM,
) -> None:
    """Runs a workspace that has no handler. Raises `RunError`, or what `write` raises.

    It raises the recursion limit while it runs, so give it a process of its own.
    """

    def print_(value: object = "", end: str = "\n") -> None:
        text = text_of(value)
        allow_text(len(text))
        write(text + end)

    recursion_limit = sys.getrecursionlimit()
    code = build(compiled)
    token = METER.set(Meter(limits))
    sys.setrecursionlimit(recursion_limit + 3 * limits.depth)
    try:
        exec(code, namespace(print=print_, random=Random(seed)))
    except OSError:
        raise
    except Exception as error:
        raise locate(error, compiled) from None
    finally:
        sys.setrecursionlimit(recursion_limit)
        METER.reset(token)
