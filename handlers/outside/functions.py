"""Operations that are Python functions installed on the worker.

The backend sends only an operation's name, which is looked up here. No code crosses the network.
"""

import asyncio
import concurrent.futures
import importlib
import inspect
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from handlers.outside.errors import NotTried
from handlers.outside.gates import MAX_CALLS

MODULES = "USHER_OPERATIONS"


@dataclass(frozen=True)
class Attempt:
    """One attempt at an outside call, as it is given to the operation's function."""

    arguments: dict[str, Any] = field(repr=False)
    """Each declared argument as a JSON value, or None if it was left out."""
    key: str | None = None
    """The idempotency key, if the operation declares one."""
    ticket: int = 0
    """The id of the ticket whose pass makes the call."""


Function = TypeVar("Function", bound=Callable[[Attempt], Any])

_functions: dict[str, Callable[[Attempt], Any]] = {}
_threads: dict[str, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(2 * MAX_CALLS))
"""For each operation, a limit on its threads.

A thread cannot be stopped at its timeout, so abandoned threads count too.
"""


def operation(name: str) -> Callable[[Function], Function]:
    """Register `function(attempt)`, sync or async, as the operation of this name."""

    def register(function: Function) -> Function:
        known = _functions.get(name, function)
        if (known.__module__, known.__qualname__) != (function.__module__, function.__qualname__):
            raise ValueError(f"{known.__module__} has registered the operation {name!r} already.")
        _functions[name] = function
        return function

    return register


def import_modules() -> None:
    """Import the modules that `USHER_OPERATIONS` names, which registers their operations."""
    for module in os.environ.get(MODULES, "").replace(",", " ").split():
        importlib.import_module(module)


async def call(name: str, attempt: Attempt, was: Sequence[str] = ()) -> Any:
    """Run the function that is registered under an operation's name, or else a former one."""
    if name not in _functions:
        import_modules()
    if (function := next(filter(None, map(_functions.get, (name, *reversed(was)))), None)) is None:
        detail = f"This worker has no function for {name}. Name its module in {MODULES}."
        raise NotTried("not_configured", detail)
    if inspect.iscoroutinefunction(function):
        return await function(attempt)
    return await _in_thread(name, lambda: function(attempt))


async def _in_thread(name: str, work: Callable[[], Any]) -> Any:
    """Run a blocking function on a daemon thread of its own.

    In a shared pool, one that hangs would delay other operations, and the worker's exit.
    """
    threads = _threads[name]
    if not threads.acquire(blocking=False):
        raise NotTried("calls_hanging", f"Too many earlier calls of {name} have not returned.")
    result: concurrent.futures.Future[Any] = concurrent.futures.Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)
        finally:
            threads.release()

    threading.Thread(target=run, name=name, daemon=True).start()
    return await asyncio.wrap_future(result)
