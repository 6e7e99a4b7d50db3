"""A small client of the application API, as a host application would have."""

import json
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import quote, urlsplit

from django.core.management import CommandError

Json = dict[str, Any]


class ApiError(CommandError):
    """A request got no answer, or an error."""


@dataclass(frozen=True)
class Seen:
    """A ticket and the first page of each of its lists, as the API gives them."""

    ticket: Json
    history: list[Json]
    passes: list[Json]
    events: list[Json]

    @property
    def statuses(self) -> list[str]:
        return [row["to"] for row in self.history]


class Client:
    def __init__(self, url: str, token: str) -> None:
        self.url = url
        self._address = urlsplit(url).netloc
        self._headers = {"Authorization": f"Token {token}", "Content-Type": "application/json"}

    def request(self, method: str, path: str, body: Json | None = None) -> Json:
        """`path` is under /api/v1/, unless it starts with a slash."""
        connection = HTTPConnection(self._address, timeout=60)
        try:
            content = None if body is None else json.dumps(body)
            target = path if path.startswith("/") else f"/api/v1/{path}"
            connection.request(method, target, content, self._headers)
            response = connection.getresponse()
            answer = response.read().decode()
        except (OSError, HTTPException) as error:
            raise ApiError(f"{method} {path} got no answer: {error}") from error
        finally:
            connection.close()
        if response.status >= 300:
            raise ApiError(f"{method} {path} answered {response.status}: {answer[:300]}")
        return dict(json.loads(answer))

    def results(self, path: str) -> list[Json]:
        """The first page of a list."""
        return list(self.request("GET", path)["results"])

    def create(self, ticket_type: str, key: str | None = None, /, **inputs: Any) -> int:
        """Create a ticket, and return its id."""
        body = {"type": ticket_type, "inputs": inputs} | ({} if key is None else {"key": key})
        return int(self.request("POST", "tickets/", body)["id"])

    def send_event(self, ticket: int | str, name: str, id: str, /, **payload: Any) -> str:
        """`ticket` is an id, or `TYPE:KEY`. Returns `waiting`, `duplicate` or `late`."""
        body = {"id": id, "name": name, "payload": payload}
        path = f"tickets/{quote(str(ticket), safe=':')}/events/"
        return str(self.request("POST", path, body)["state"])

    def statuses(self, ticket: int) -> list[str]:
        return [row["to"] for row in self.results(f"tickets/{ticket}/history/")]

    def see(self, ticket: int) -> Seen:
        """The ticket is read first, so the lists are at least as new as it is."""
        path = f"tickets/{ticket}/"
        now = self.request("GET", path)
        return Seen(now, *(self.results(f"{path}{n}/") for n in ("history", "passes", "events")))

    def add_service(self, name: str) -> Json:
        return self.request("POST", "services/", {"name": name})

    def withdraw(self, service: Json) -> None:
        self.request("PATCH", f"services/{service['id']}/", {"is_active": False})

    def add_provider(self, name: str, *services: Json) -> Json:
        body = {"name": name, "services": [service["id"] for service in services]}
        return self.request("POST", "providers/", body)

    def book(self, service: Json, client: str, price: str = "40.00") -> Json:
        body = {"service": service["id"], "client": client, "price": price, "currency": "EUR"}
        return self.request("POST", "orders/", body)

    def act(self, order: Json, provider: Json, *actions: str) -> None:
        """Act as a provider: `take`, `decline`, `start` or `complete`."""
        for action in actions:
            self.request("POST", f"orders/{order['id']}/{action}/", {"provider": provider["id"]})

    def hold(self, order: Json) -> None:
        self.request("PATCH", f"orders/{order['id']}/", {"on_hold": True})

    def history(self, order: Json) -> list[Json]:
        """The first page, oldest first."""
        return self.results(f"tickets/{order['ticket']}/history/")

    def passes(self, order: Json) -> list[Json]:
        """The first page, newest first."""
        return self.results(f"tickets/{order['ticket']}/passes/")
