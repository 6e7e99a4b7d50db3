"""Other people's services, as small real servers on loopback."""

import base64
import email
import email.policy
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller

from tests.support import servers

SECRET = "whsec_" + base64.b64encode(b"a secret of more than 24 bytes").decode()


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Service(ThreadingHTTPServer):
    """`answer(request)` gives a status; or a status, a body and headers; or the bytes to send."""

    request_queue_size = 256

    def __init__(self):
        self.requests = []
        self.answer = lambda request: 200
        self.released = threading.Event()
        super().__init__((servers.HOST, 0), _Handler)
        self.url = f"http://{servers.HOST}:{self.server_port}"

    def hang(self, request):
        self.released.wait(120)
        return 200

    def handle_error(self, request, address):
        """A caller that gives up breaks the pipe."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.released.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, body)
        self.server.requests.append(request)
        answer = self.server.answer(request)
        if isinstance(answer, bytes):
            self.wfile.write(answer)
            return
        status, body, headers = (answer, b"", {}) if isinstance(answer, int) else answer
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PUT = do_DELETE = do_POST


class Mailbox:
    def __init__(self):
        self.envelopes = []
        self.to_recipient = self.to_content = "250 OK"

    @property
    def mails(self):
        parse = email.message_from_string
        return [parse(e.content.decode(), policy=email.policy.default) for e in self.envelopes]

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.to_recipient

    async def handle_DATA(self, server, session, envelope):
        if self.to_content.startswith("250"):
            self.envelopes.append(envelope)
        return self.to_content


@pytest.fixture
def service(monkeypatch):
    """It is both the service `warehouse` and the destination `shop`."""
    with Service() as server:
        monkeypatch.setenv("USHER_SERVICE_WAREHOUSE_URL", server.url)
        monkeypatch.setenv("USHER_DESTINATION_SHOP_URL", f"{server.url}/hooks")
        monkeypatch.setenv("USHER_DESTINATION_SHOP_SECRET", SECRET)
        yield server


@pytest.fixture
def mailbox(monkeypatch):
    """The destination `mail`."""
    box, port = Mailbox(), servers.free_port()
    server = Controller(box, hostname="127.0.0.1", port=port, server_hostname="localhost")
    server.start()
    monkeypatch.setenv("USHER_DESTINATION_MAIL_URL", f"smtp://127.0.0.1:{port}")
    monkeypatch.setenv("USHER_DESTINATION_MAIL_FROM", "Café <shop@example.org>")
    yield box
    server.stop()
