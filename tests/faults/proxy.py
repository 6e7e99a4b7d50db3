"""The load balancer in front of the web processes. It can hold or drop what passes through."""

import contextlib
import http.client
import itertools
import json
import math
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from handlers.wire import line_name
from tests.faults.services import QUEUE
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
    began: float = field(default_factory=time.time)
    ended: float = math.inf
    """When the backend answered, or failed to."""
    held: bool = False
    """A trap caught it."""

    def asking_turns(self, service):
        """The tickets for which it asks a turn at the service."""
        messages, line = self.request.get("messages", ()), line_name("service", service)
        return {each["ticket"] for each in messages if each["line"] == line and "ticket" in each}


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

    def __init__(self, ports, pool_process_at):
        super().__init__((servers.HOST, 0), _Relay)
        self.ports = ports
        self.closed_routes = set()
        self.claims = Counter()
        """How many were asked for, of each queue."""
        self.answers = Counter()
        """The results of handlers' actions."""
        self.of_payments = []
        """The claims that leased payments, and every later request under those leases."""
        self.callers = {}
        """For each of those leases, the id of the pool process that has it."""
        self.pids = {}
        """Whose each open connection is, if that was looked up. Looking is slow."""
        self._pool_process_at = pool_process_at
        self._served = {port: [] for port in ports}
        """When each request that a web process carried out began and ended."""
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
        if exchange.request.get("lease") in self.callers:
            self.of_payments.append(exchange)
        early = self._hold(exchange)
        try:
            if exchange.route in self.closed_routes:
                return None
            exchange.status, answer = self._forward(method, path, headers, body)
            if exchange.status == 200:
                exchange.answer = json.loads(answer)
        finally:
            exchange.ended = time.time()
            if early:
                early.finished.set()
        if exchange.answer.get("queue") == QUEUE and exchange.answer.get("tickets"):
            if peer not in self.pids and (process := self._pool_process_at(peer)[1]):
                self.pids[peer] = process.pid
            self.of_payments.append(exchange)
            self.callers[exchange.answer["lease"]] = self.pids.get(peer)
        with self._lock:
            if exchange.route == "claims":
                self.claims[exchange.request["queue"]] += 1
            if exchange.route == "actions":
                self.answers.update(each["result"] for each in exchange.answer.get("answers", ()))
        late = self._hold(exchange)
        return None if late and late.dropped else (exchange.status, answer)

    def served_again(self, since):
        """By when every web process had carried out a request that began after `since`."""
        return max(
            min((ended for began, ended in served if began > since), default=math.inf)
            for served in self._served.values()
        )

    def _hold(self, exchange):
        with self._lock:
            trap = next((t for t in self._traps if not t.caught and t.wanted(exchange)), None)
            if trap is None:
                return None
            trap.caught, exchange.held = exchange, True
        trap.released.wait()
        return trap

    def _forward(self, *request):
        first = next(self._turns)
        for turn in range(first, first + len(self.ports)):
            with contextlib.suppress(ConnectionRefusedError):  # Nothing was sent, so try the next.
                port, began = self.ports[turn % len(self.ports)], time.time()
                status, answer = send(port, *request)
                if status < 300:
                    self._served[port].append((began, time.time()))
                return status, answer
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

    def finish(self):
        self.server.pids.pop(self.client_address, None)
        super().finish()
