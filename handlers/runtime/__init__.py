"""Running a compiled workspace: one pass of a handler, or a plain program."""

from handlers.runtime import ops
from handlers.runtime.calls import CallFailed
from handlers.runtime.errors import RunError
from handlers.runtime.loader import Handler, load
from handlers.runtime.passes import Pass
from handlers.runtime.process import LongPass
from handlers.runtime.running import run_pass, run_program
from handlers.runtime.values import Money

__all__ = [
    "CallFailed",
    "Handler",
    "LongPass",
    "Money",
    "Pass",
    "RunError",
    "load",
    "ops",
    "run_pass",
    "run_program",
]
