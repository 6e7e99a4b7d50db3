import asyncio

from blocks.contract import Operation
from handlers import wire
from handlers.outside.calls import Allowance, Caller
from handlers.outside.deliveries import DELIVER, RECIPIENT_REFUSED
from handlers.outside.gates import Window

KEY = "0b0e7f0e-4d0c-4c57-8a59-3f2b3c1d9e11"


class NoLimits:
    """The turns of services that have no limits, from a backend that is told of no pause."""

    def is_held_up(self, line):
        return False

    async def ask(self, line, limits, ticket, timeout):
        return ""

    def end(self, line, call):
        pass

    async def pause(self, line, call, seconds):
        return False


def calls(operation, each, key=None, context=None, lease=60, gone=0):
    """The replies to calls that are all made at once."""

    async def run():
        caller, ticket = Caller(), wire.Leased(7, 1, 0, context or {})
        start = asyncio.get_running_loop().time() - gone
        allowance = Allowance(Window(start, start + lease), NoLimits())
        async with caller.in_use():
            attempts = (caller.call(operation, one, key, ticket, allowance) for one in each)
            return await asyncio.gather(*attempts)

    return asyncio.run(run())


def call(operation, arguments=None, **options):
    return calls(operation, [arguments or {}], **options)[0]


def send(kind, destination, **fields):
    envelope = {
        "message": "hello",
        "destination": destination,
        "kind": kind,
        "sender": {"id": 3, "type": "account", "key": None},
        "created_at": "2030-01-07T09:00:00Z",
        "fields": fields,
        "secrets": {},
    }
    operation = Operation(DELIVER, errors=(RECIPIENT_REFUSED,), key="ticket")
    return call(operation, key=KEY, context={"delivery": envelope})
