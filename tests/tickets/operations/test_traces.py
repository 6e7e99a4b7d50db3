"""Which trace a claim hands to a pass. tests/system/test_operations.py follows real spans."""

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from blocks.contract import Http, Operation
from handlers import tracing
from tests.handlers.outside.support import call, send
from tests.support.databases import on_sqlite
from tests.support.jobs import WORKING
from tests.support.leases import Lease
from tickets.engine import create, send_event, wake, wakes

pytestmark = on_sqlite

FIRST, SECOND = (f"00-{digit * 32}-{digit * 16}-01" for digit in "12")


@pytest.fixture(autouse=True)
def tracing_on(monkeypatch):
    monkeypatch.setattr(tracing, "_tracer", TracerProvider().get_tracer("test"))
    monkeypatch.setattr(tracing, "_propagator", TraceContextTextMapPropagator())
    monkeypatch.setattr(tracing, "ON", True)


@pytest.fixture
def ticket(jobs):
    with tracing.within(FIRST):
        return create(jobs[0], by="test")


@pytest.fixture
def claim(jobs):
    def claim(expected):
        lease = Lease(jobs[1], WORKING)
        assert [each.trace for each in lease.claim.tickets] == expected
        return lease

    return claim


def ping(ticket, id):
    with tracing.within(SECOND):
        send_event(ticket, "ping", id=id, by="test")


def test_the_first_cause_has_the_pass_and_one_during_it_has_the_next(ticket, claim, clock):
    ping(ticket, "before")
    lease = claim([FIRST])
    ping(ticket, "during")
    lease.defer(60)
    claim([SECOND]).defer(60)
    clock.advance(seconds=60)
    claim([""])


def test_a_lost_lease_loses_no_trace(ticket, claim, clock):
    claim([FIRST])
    clock.advance(minutes=5)
    claim([])
    claim([FIRST])


def test_a_wake_keeps_its_trace_until_reconciliation_unless_it_is_for_many(
    jobs, ticket, claim, monkeypatch
):
    claim([FIRST]).defer(60)
    with tracing.within(SECOND):
        wake(jobs[0])
    claim([""]).defer(60)

    monkeypatch.setattr(wakes, "after_commit", lambda hook: None)  # As if the web had died.
    with tracing.within(SECOND):
        wake(jobs[0], ticket)
    wakes.apply_pending()
    claim([SECOND])


@pytest.mark.parametrize("header", ["x" * 5000, FIRST.replace("1", "0"), "00-\x00"], ids=len)
def test_a_broken_traceparent_is_no_trace(jobs, claim, header):
    with tracing.within(header):
        create(jobs[0], by="test")
    claim([""])


def test_calls_and_webhooks_carry_the_running_span(database, service, monkeypatch):
    with tracing.within(FIRST):
        call(Operation("tell", Http("warehouse", "POST", "/notes")))
        send("webhook", "shop")
        monkeypatch.setattr(tracing, "ON", False)
        send("webhook", "shop")
    assert [each.headers.get("traceparent") for each in service.requests] == [FIRST, FIRST, None]
