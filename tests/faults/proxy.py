"""The load balancer in front of the web processes. It can hold or drop what passes through."""

import contextlib
import http.client
import itertools
import json
import threading
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import servers


@dataclass
class Exchange:
    route: str
    """The last word of the path: `claims`, `actions`, `orders`, `take` and so on."""
    peer: tuple
    request: dict
    status: int | None = None
    """None until the backend has answered, and so committed."""
    answer: dict = field(default_factory=dict)


class Trap:
    """Holds the first exchange that is `wanted`, until `release`."""

    def __init__(self, wanted):
        self.wanted = wanted
        self.caught = None
        self.dropped = False
        self.released, self.finished = threading.Event(), threading.Event()

    def release(self, drop=False):
        if not self.released.is_set():
            self.dropped = drop
            self.released.set()


class Proxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, ports):
        super().__init__((servers.HOST, 0), _Relay)
        self.ports = ports
        self.closed_routes = set()
        self.claims = Counter()
        """How many were asked for, of each queue."""
        self.answers = Counter()
        """The results of handlers' actions."""
        self._turns = itertools.count()
        self._traps = []
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Both sides are killed on purpose. Whoever is left sees a closed connection."""

    @contextlib.contextmanager
    def trap(self, wanted):
        """`wanted` sees each exchange twice: before the backend does, and with its answer."""
        trap = Trap(wanted)
        with self._lock:
            self._traps.append(trap)
        try:
            yield trap
        finally:
            with self._lock:
                self._traps.remove(trap)
            trap.release()

    def relay(self, path, peer, method, headers, body):
        """The status and body of the answer, or None to close the connection without one."""
        exchange = Exchange(path.split("/")[-2], peer, json.loads(body or "{}"))
        early = self._hold(exchange)
        try:
            if exchange.route in self.closed_routes:
                return None
            exchange.status, answer = self._forward(method, path, headers, body)
            if exchange.status == 200:
                exchange.answer = json.loads(answer)
        finally:
            if early:
                early.finished.set()
        with self._lock:
            if exchange.route == "claims":
                self.claims[exchange.request["queue"]] += 1
            self.answers.update(each["result"] for each in exchange.answer.get("answers", ()))
        late = self._hold(exchange)
        return None if late and late.dropped else (exchange.status, answer)

    def _hold(self, exchange):
        with self._lock:
            trap = next((t for t in self._traps if not t.caught and t.wanted(exchange)), None)
            if trap is None:
                return None
            trap.caught = exchange
        trap.released.wait()
        return trap

    def _forward(self, *request):
        first = next(self._turns)
        for turn in range(first, first + len(self.ports)):
            with contextlib.suppress(ConnectionRefusedError):  # Nothing was sent, so try the next.
                return send(self.ports[turn % len(self.ports)], *request)
        return 502, b""


def send(port, method, path, headers, body):
    with contextlib.closing(http.client.HTTPConnection(servers.HOST, port, timeout=60)) as server:
        server.request(method, path, body, headers)
        response = server.getresponse()
        return response.status, response.read()


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answered = self.server.relay(
            self.path, self.client_address, self.command, dict(self.headers), body
        )
        if answered is None:
            self.close_connection = True
            return
        status, answer = answered
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_PATCH = do_POST
