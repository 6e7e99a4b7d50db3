"""A stand-in warehouse. It takes commands as signed webhooks, and answers with events."""

import asyncio
import base64
import secrets
from dataclasses import dataclass, field

from aiohttp import web
from standardwebhooks import Webhook, WebhookVerificationError

from backend.dev.client import ApiError, Json
from backend.dev.stand_ins import HttpStandIn

STOCK = {"kettle": 1000, "teapot": 3, "piano": 2}
SECONDS_TO_ANSWER = {"piano": 40}
"""Long enough to miss the usual deadline."""
RETRY_SECONDS = 1


@dataclass(frozen=True)
class Reply:
    ticket: int
    name: str
    id: str
    payload: Json = field(default_factory=dict)


class Warehouse(HttpStandIn):
    def __init__(self, *, silent: bool = False) -> None:
        """A silent one does the work, but leaves its replies for the caller to `send`."""
        self.free = dict(STOCK)
        self.held: dict[int, tuple[str, int]] = {}
        """For each order's ticket, the item and the quantity."""
        self.replies: dict[str, Reply] = {}
        """By the id of the command, so that one that comes twice is done once."""
        self._silent = silent
        self._secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
        self._answering: set[asyncio.Task[None]] = set()

    def variables(self) -> dict[str, str]:
        return {
            "USHER_DESTINATION_WAREHOUSE_URL": f"{self.url}/commands",
            "USHER_DESTINATION_WAREHOUSE_SECRET": self._secret,
        }

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/commands", self._receive)]

    def send(self, reply: Reply) -> str:
        return self.api.send_event(reply.ticket, reply.name, reply.id, **reply.payload)

    async def _receive(self, request: web.Request) -> web.Response:
        try:
            command = Webhook(self._secret).verify(await request.read(), dict(request.headers))
        except WebhookVerificationError:
            raise web.HTTPUnauthorized from None
        id, ticket, data = request.headers["webhook-id"], command["ticket"]["id"], command["data"]
        if id not in self.replies:
            do = {"ReserveStock": self._reserve, "ReleaseStock": self._release}[command["type"]]
            self.replies[id] = reply = do(ticket, id, data)
            if not self._silent:
                delay = SECONDS_TO_ANSWER.get(data.get("item"), 0)
                task = asyncio.create_task(self._answer(reply, delay))
                self._answering.add(task)
                task.add_done_callback(self._answering.discard)
        return web.Response(status=202)

    def _reserve(self, ticket: int, id: str, data: Json) -> Reply:
        item, quantity = data["item"], data["quantity"]
        if quantity > (free := self.free.get(item, 0)):
            return Reply(ticket, "StockRefused", id, {"reason": f"We have {free} in stock."})
        self.free[item] -= quantity
        self.held[ticket] = (item, quantity)
        return Reply(ticket, "StockReserved", id)

    def _release(self, ticket: int, id: str, data: Json) -> Reply:
        if ticket in self.held:
            item, quantity = self.held.pop(ticket)
            self.free[item] += quantity
        return Reply(ticket, "StockReleased", id)

    async def _answer(self, reply: Reply, delay: float) -> None:
        """Until Usher has it: a lost StockReserved would leave the stock held."""
        while True:
            await asyncio.sleep(delay)
            try:
                await asyncio.to_thread(self.send, reply)
                return
            except ApiError:
                delay = RETRY_SECONDS
