import asyncio
import sys
import threading
from datetime import UTC, datetime

import pytest

from blocks.contract import Field, Operation
from handlers.outside import DeclaredError, Failure, functions, operation
from handlers.record import Reply
from tests.handlers.outside.support import KEY, call

PICK = Operation(
    "pick",
    arguments=(Field("items", "list"), Field("note", optional=True)),
    result=(Field("at", "datetime"),),
    errors=("none_left",),
)


@pytest.fixture(autouse=True)
def no_functions(monkeypatch):
    monkeypatch.setattr(functions, "_functions", {})
    monkeypatch.delenv("USHER_OPERATIONS", raising=False)


@pytest.fixture(params=["sync", "async"])
def register(request):
    def register(function):
        async def awaitable(attempt):
            return function(attempt)

        operation("pick")(function if request.param == "sync" else awaitable)

    return register


def test_a_function_gets_a_copy_of_its_arguments_and_its_key(register):
    seen, arguments = [], {"items": [1]}

    def pick(attempt):
        attempt.arguments["items"].append(2)
        seen.append((attempt.arguments, attempt.key, attempt.ticket))
        return {"at": datetime(2030, 1, 1, tzinfo=UTC), "undeclared": object()}

    register(pick)
    assert call(PICK, arguments, key=KEY) == Reply("ok", {"at": "2030-01-01T00:00:00Z"})
    assert seen == [({"items": [1, 2], "note": None}, KEY, 7)]
    assert arguments == {"items": [1]}


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (DeclaredError("none_left"), ("error", "none_left", False, None)),
        (DeclaredError("other"), ("failed", "undeclared_error", True, None)),
        (Failure("Closed.", retry_after=9), ("failed", "failed", False, 9)),
        (Failure("Never.", code="gone", permanent=True), ("failed", "gone", True, None)),
        (TimeoutError("hush"), ("failed", "exception", False, None)),
        (SystemExit("hush"), ("failed", "exception", False, None)),
        (asyncio.CancelledError("hush"), ("failed", "exception", False, None)),
    ],
)
def test_whatever_it_raises_is_a_reply_that_quotes_no_secret(register, error, expected, caplog):
    def pick(attempt):
        raise error

    register(pick)
    reply = call(PICK)
    assert (reply.result, reply.code, reply.permanent, reply.retry_after) == expected
    assert "hush" not in reply.detail + caplog.text


def test_a_thread_that_hangs_is_left_behind():
    released = threading.Event()
    operation("hang")(lambda attempt: released.wait(60))
    assert call(Operation("hang", timeout=0.02)).code == "timeout"
    released.set()


def test_only_modules_that_the_worker_names_are_imported(tmp_path, monkeypatch):
    source = "from handlers.outside import operation\noperation('mine.run')(lambda attempt: None)\n"
    (tmp_path / "mine.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    assert call(Operation("mine.run")).code == "not_configured"
    assert "mine" not in sys.modules
    monkeypatch.setenv("USHER_OPERATIONS", "json, mine")
    assert call(Operation("mine.run")) == Reply("ok")
    del sys.modules["mine"]


def test_two_functions_cannot_share_a_name():
    operation("pick")(len)
    with pytest.raises(ValueError, match="already"):
        operation("pick")(lambda attempt: None)
