"""A scripted handler API, for the faults and the counting that the real one does not allow."""

import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files

import msgspec

from blocks.contract import (
    DEFERRED_RECHECK,
    TICKET_FIELDS,
    Action,
    Contract,
    Setting,
    Status,
    TicketType,
)
from handlers import wire
from handlers.record import Answer

QUEUE = "service_request:DECLINED"
KEY = "prefix.the-secret-of-the-key"
NOW = datetime(2030, 1, 1, 12, tzinfo=UTC)
RETURN, CLOSE = "return-declined-to-booked", "close-declined"
SETTINGS = (
    DEFERRED_RECHECK,
    Setting("SERVICE_REQUEST_DECLINED_RECHECK_SECONDS", 60),
    Setting("SERVICE_REQUEST_DECLINED_CLOSE_AFTER_SECONDS", 3600),
)
TYPE = TicketType(
    "service_request",
    (Status("BOOKED"), Status("DECLINED", handled=True), Status("CLOSED", final=True)),
    (
        Action(RETURN, ("DECLINED",), "BOOKED", "order.return", ("service_unavailable",)),
        Action(CLOSE, ("DECLINED",), "CLOSED", "order.close", ("order_on_hold",)),
    ),
    TICKET_FIELDS,
    SETTINGS,
)
WORKSPACE = (files("blocks") / "workspaces/open_service_request_declined.json").read_text()


class Backend:
    def __init__(self, batch=100):
        self.batch = batch
        self.workspace = WORKSPACE
        self.contract = "first"
        self.due = []
        self.refused = set()
        self.calls = []
        self.heartbeats = []
        self.reports = []
        self.lock = threading.Lock()

    def decline(self, *tickets, **extra):
        for ticket in tickets:
            facts = {"id": ticket, "type": TYPE.name, "status": "DECLINED", "stay": 1}
            facts["status_entered_at"] = facts["created_at"] = "2030-01-01T00:00:00Z"
            with self.lock:
                self.due.append(wire.Leased(ticket, 1, 0, {"ticket": facts, **extra}))

    def records(self):
        return {each.ticket: each.record for sent in self.reports for each in sent.reports}

    async def transport(self, method, path, body):
        return self.answer(path, body)

    def answer(self, path, body):
        assert len(body or b"") <= wire.MAX_REQUEST_BYTES
        route = path.partition("/")[0]
        with self.lock:
            self.calls.append(route)
            answer = getattr(self, f"_{route}")(body)
        return (204, b"") if answer is None else (200, msgspec.json.encode(answer))

    def _schedule(self, body):
        self.heartbeats.append(msgspec.json.decode(body, type=wire.ScheduleRequest))
        return wire.Schedule({QUEUE: 0 if self.due else None})

    def _claims(self, body):
        tickets, self.due = self.due[: self.batch], self.due[self.batch :]
        settings = {each.name: each.default for each in SETTINGS}
        more = bool(self.due)
        return wire.Claim(QUEUE, NOW, tickets, more, "lease", 60, 1, self.contract, settings)

    def _versions(self, body):
        return wire.Version(1, "open_service_request_declined", self.workspace, Contract((TYPE,)))

    def _actions(self, body):
        def answer(request):
            if request.action == RETURN and request.ticket in self.refused:
                return Answer("refused", "service_unavailable")
            return Answer("ok", moved_to=TYPE.action(request.action).target)

        actions = msgspec.json.decode(body, type=wire.Actions).actions
        return wire.Answers([answer(request) for request in actions])

    def _reports(self, body):
        self.reports.append(msgspec.json.decode(body, type=wire.Reports))


class Web(ThreadingHTTPServer):
    """Serves a `Backend` on loopback, from `with` onwards. Until then, its port is closed."""

    def __init__(self, backend, key=KEY):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if self.headers["Authorization"] == f"Api-Key {key}":
                    status, answer = backend.answer(self.path.split("/handler/")[1], body)
                else:
                    status, answer = 401, b'{"code": "bad_key", "detail": "No such key."}'
                self.send_response(status)
                self.send_header("Content-Length", str(len(answer)))
                self.end_headers()
                self.wfile.write(answer)

            do_GET = do_POST

            def log_message(self, *arguments):
                pass

        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        self.server_activate()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
