"""One `usher dev`, with JSON logs and a collector of traces, as an operator watches it."""

import json
import os
import secrets
import signal
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import Request, urlopen

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from backend.dev.client import Client
from tests.support.waiting import wait_for
from tests.system.support import usher, wait_until_returned


@dataclass
class Span:
    service: str
    name: str
    trace: str
    id: str
    parent: str
    attributes: dict


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
            service = plain(batch.resource.attributes)["service.name"]
            for span in (span for scope in batch.scope_spans for span in scope.spans):
                ids = (each.hex() for each in (span.trace_id, span.span_id, span.parent_span_id))
                self.server.spans.append(Span(service, span.name, *ids, plain(span.attributes)))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


def plain(attributes):
    return {each.key: each.value.string_value or each.value.int_value for each in attributes}


@contextmanager
def collector():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.spans = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


class Watched:
    def __init__(self, sandbox, api, spans):
        self.sandbox, self.api, self.spans = sandbox, api, spans

    def customer(self):
        """A client whose requests belong to a new trace, and that trace's id."""
        client, trace = Client(self.api.url, self.sandbox.running.token), secrets.token_hex(16)
        client._headers["traceparent"] = f"00-{trace}-{secrets.token_hex(8)}-01"
        return client, trace

    def span(self, name, **notes):
        wanted = {f"usher.{key}": value for key, value in notes.items()}.items()
        fits = lambda span: span.name == name and wanted <= span.attributes.items()  # noqa: E731
        return wait_for(lambda: next(filter(fits, self.spans), None))

    def parent(self, child):
        return wait_for(lambda: next((s for s in self.spans if s.id == child.parent), None))

    def lines(self):
        lines = self.sandbox.log.read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines if line.startswith("{")]


@contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def follow_a_decline(watched):
    api, (customer, trace) = watched.api, watched.customer()
    service = api.add_service("Gardening")
    provider, order = api.add_provider("Hedges Ltd", service), api.book(service, "client")
    api.act(order, provider, "take")
    customer.act(order, provider, "decline")
    wait_until_returned(api, order)

    action = watched.span("action return-declined-to-booked", ticket=order["ticket"], result="ok")
    chain = [action]
    for _ in range(3):
        chain.append(watched.parent(chain[-1]))
    assert [(span.service, span.name, span.trace) for span in reversed(chain)] == [
        ("usher-web", "POST /api/v1/orders/<pk>/decline/", trace),
        ("usher-web", "action decline", trace),
        ("usher-worker", "pass service_request:DECLINED", trace),
        ("usher-web", "action return-declined-to-booked", trace),
    ]
    return order, trace


def follow_a_timeout(watched, ticket, trace):
    first = watched.span("pass reservation:RESERVING", ticket=ticket, ending="waiting")
    timeout = watched.span("pass reservation:RESERVING", ticket=ticket, ending="moved")
    assert first.trace == trace
    wait_for(
        lambda: ("pass delivery:PENDING", first.id) in {(s.name, s.parent) for s in watched.spans}
    )
    assert (timeout.trace != trace, timeout.parent) == (True, "")
    assert watched.span("action reject", ticket=ticket).parent == timeout.id


@pytest.fixture
def watched(sandbox, migrated):
    with collector() as server:
        sandbox.env |= {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "OTEL_BSP_SCHEDULE_DELAY": "100",
            "USHER_LOG_FORMAT": "json",
            "INTERVAL_TIME_BD_REQ": "1",
            # With no warehouse to answer, every reservation times out.
            "USHER_EXAMPLES": "true",
            "RESERVATION_TIMEOUT_SECONDS": "5",
        }
        with migrated(sandbox).run("--no-demo") as api:
            yield Watched(sandbox, api, server.spans)
    # `usher dev` prints its addresses as text, before any pass.
    _, *later = sandbox.log.read_text().partition('"usher.pass"')[2].splitlines()
    assert [line for line in later if not line.startswith("{")] == []


def test_an_operator_follows_a_decline_through_traces_and_logs(watched):
    sandbox = watched.sandbox
    assert json.load(urlopen(f"{watched.api.url}/healthz")) == {"status": "ok"}
    doctor = usher(sandbox, "doctor")
    verdicts = [line.split()[0] for line in doctor.stdout.splitlines()]
    assert (doctor.returncode, doctor.stderr, verdicts) == (0, "", ["ok"] * 9), doctor.stdout

    follow_a_decline(watched)
    customer, reserving = watched.customer()
    reservation = customer.create("reservation", item="kettle", quantity=1)
    with frozen(sandbox.running.pids["xmpp"]):  # So no hint arrives.
        order, trace = follow_a_decline(watched)
    follow_a_timeout(watched, reservation, reserving)

    [line] = [e for e in watched.lines() if e.get("trace_id") == trace and e["ending"] == "moved"]
    assert (line["queue"], line["ticket"]) == ("service_request:DECLINED", order["ticket"])
    assert line["actions"] == [{"action": "return-declined-to-booked", "result": "ok", "code": ""}]
    assert not any("handler/" in span.name or "healthz" in span.name for span in watched.spans)

    with pytest.raises(OSError, match="400"):
        urlopen(Request(watched.api.url + "/healthz", headers={"Host": "wrong.invalid"}))
    wait_for(lambda: any(e["logger"].endswith("DisallowedHost") for e in watched.lines()))
