"""A stand-in bank, which pays once for each idempotency key."""

from aiohttp import web

from backend.dev.client import Json
from backend.dev.stand_ins import HttpStandIn


class Bank(HttpStandIn):
    def __init__(self) -> None:
        self.payments: dict[str, Json] = {}
        self.loses_answers = False
        """It pays, and then answers with an error."""

    def variables(self) -> dict[str, str]:
        return {"USHER_SERVICE_BANK_URL": self.url}

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/v1/payments", self._pay)]

    async def _pay(self, request: web.Request) -> web.Response:
        self.payments.setdefault(request.headers["Idempotency-Key"], await request.json())
        return web.Response(status=504 if self.loses_answers else 201)
