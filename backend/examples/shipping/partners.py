"""A stand-in for the warehouse, the carrier and the messenger."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from aiohttp import web

from backend.dev.stand_ins import HttpStandIn
from backend.examples.shipping.operations import STATES

Json = dict[str, Any]


@dataclass
class Order:
    state: str
    member: bool = False
    cents: int = 4_000
    reachable: bool = True
    """The messenger has an address for its customer."""
    messages: list[str] = field(default_factory=list)
    shipments: list[str] = field(default_factory=list)
    """The service of each."""


class Heard(NamedTuple):
    call: str
    key: str | None


class Partners(HttpStandIn):
    """A call is named after the method that serves it."""

    def __init__(self) -> None:
        self.orders: dict[str, Order] = {}
        self.heard: list[Heard] = []
        self.failures: dict[str, list[int]] = defaultdict(list)
        """For a call, the HTTP statuses that its next requests get, with nothing done."""
        self.retry_after: int | None = None
        self.before: dict[str, Callable[[], object]] = {}
        """What happens as a call arrives."""
        self.hanging: set[str] = set()
        """These calls are done, but not answered until they are taken out."""
        self._answers: dict[str, Json] = {}

    def variables(self) -> dict[str, str]:
        names = ("WAREHOUSE", "CARRIER", "MESSENGER")
        return {f"USHER_SERVICE_{name}_URL": self.url for name in names}

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/v1/orders/{order}", self._served(self.look_up)),
            web.post("/v1/orders/{order}/cancellations", self._served(self.cancel)),
            web.post("/v1/orders/{order}/shipments", self._served(self.ship)),
            web.get("/v1/best-service", self._served(self.pick_service)),
            web.post("/v1/reminders", self._served(self.remind)),
            web.post("/v1/notices", self._served(self.notify)),
        ]

    def look_up(self, given: Json) -> Json:
        order = self._order(given)
        return {"state": order.state, "member": order.member, "cents": order.cents}

    def cancel(self, given: Json) -> Json:
        order = self._order(given)
        if order.state in ("shipped", "delivered"):
            raise web.HTTPConflict
        order.state = "cancelled"
        return {}

    def ship(self, given: Json) -> Json:
        order = self._order(given)
        if order.state != "paid":
            raise web.HTTPConflict
        order.state = "shipped"
        order.shipments.append(given["service"])
        return {"tracking": f"parcel-{given['order']}"}

    def pick_service(self, given: Json) -> Json:
        return {"service": "express" if given["urgent"] == "true" else "standard"}

    def remind(self, given: Json) -> Json:
        return self._tell(given, f"Reminder {given['number']}")

    def notify(self, given: Json) -> Json:
        return self._tell(given, f"On its way as {given['tracking']}")

    def _tell(self, given: Json, text: str) -> Json:
        order = self._order(given)
        if not order.reachable:
            raise web.HTTPUnprocessableEntity
        order.messages.append(text)
        return {}

    def _order(self, given: Json) -> Order:
        """An id such as `paid-7` is made up in that state, for people who try the example."""
        name = given["order"]
        if name not in self.orders:
            if (state := name.partition("-")[0]) not in STATES:
                raise web.HTTPNotFound
            self.orders[name] = Order(state)
        return self.orders[name]

    def _served(
        self, work: Callable[[Json], Json]
    ) -> Callable[[web.Request], Awaitable[web.Response]]:
        call = work.__name__

        async def serve(request: web.Request) -> web.Response:
            body = await request.json() if request.can_read_body else {}
            key = request.headers.get("Idempotency-Key")
            self.heard.append(Heard(call, key))
            if call in self.before:
                await asyncio.to_thread(self.before[call])
            if self.failures[call]:
                headers = {"Retry-After": str(self.retry_after)} if self.retry_after else {}
                return web.Response(status=self.failures[call].pop(0), headers=headers)
            answer = self._answers.get(key or "")
            if answer is None:
                answer = work({**body, **request.query, **request.match_info})
                if key:
                    self._answers[key] = answer
            while call in self.hanging:
                await asyncio.sleep(0.02)
            return web.json_response(answer)

        return serve
