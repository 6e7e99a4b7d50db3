"""Runs a pass of the parcel handler against scripted answers."""

import asyncio
from datetime import UTC, datetime, timedelta

import msgspec

from handlers.record import Answer, Inputs, Record
from handlers.runtime import load, run_pass
from tests.codegen.build import CONTRACT, handler

NOW = datetime(2030, 1, 1, 12, tzinfo=UTC)
OK = Answer("ok")


def after(seconds):
    return NOW + timedelta(seconds=seconds)


class Script:
    """A port that gives these answers in turn, and lets other passes run meanwhile."""

    def __init__(self, *answers, otherwise=OK):
        self.answers = list(answers)
        self.otherwise = otherwise

    async def act(self, action, arguments):
        await asyncio.sleep(0)
        answer = self.answers.pop(0) if self.answers else self.otherwise
        if isinstance(answer, BaseException):
            raise answer
        return answer


def inputs(entered="2030-01-01T12:50:00+01:00", settings=None, seed=1, **parcel):
    """The stay began ten minutes ago."""
    ticket = {"id": 1, "type": "parcel", "status": "HELD", "status_entered_at": entered, "stay": 1}
    parcel = {
        "size": "small",
        "fragile": True,
        "value": {"amount": "0.30", "currency": "EUR"},
        "promised_at": None,
        "tags": ["a"],
        "label": {"lines": [{"weight": 2}], "a.b": 1},
        **parcel,
    }
    return Inputs({"ticket": ticket, "parcel": parcel}, settings or {}, NOW, seed)


def run(*statements, answers=(), beside=(), given=None, trace=None):
    loaded = load(handler(*statements, beside=beside), CONTRACT)
    record = asyncio.run(run_pass(loaded, given or inputs(), Script(*answers), trace))
    # Every record must survive the wire.
    assert msgspec.json.decode(msgspec.json.encode(record), type=Record) == record
    return record
