import re
from datetime import timedelta

import pytest
import yaml
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from prometheus_client.parser import text_string_to_metric_families
from rest_framework.authtoken.models import Token

from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.orders import DECLINED_QUEUE
from tests.system.support import CHECKOUT
from tickets.engine import keys
from tickets.models import HandlerKey, Line, Queue, Ticket
from tickets.operations import metrics


def token_of(group):
    return Token.objects.create(user=member_of(group)).key


def get(authorization="", **headers):
    return Client().get("/metrics", headers={"Authorization": authorization, **headers})


@pytest.fixture
def scrape(database):
    token = token_of("Operator")

    def scrape():
        families = text_string_to_metric_families(get(f"Bearer {token}").content.decode())
        samples = (sample for family in families for sample in family.samples)
        return {(s.name, *(v for _, v in sorted(s.labels.items()))): s.value for s in samples}

    return scrape


@on_sqlite
def test_only_an_operators_token_reads_them(database):
    operator, (_, handler_key) = token_of("Operator"), keys.create_key("worker")
    for wrong in ("", "Bearer wrong", "Token", f"Api-Key {handler_key}"):
        assert get(wrong).status_code == 401
    assert get(f"Bearer {token_of('Support')}").status_code == 403
    assert get(f"Token {token_of('Application')}").status_code == 403

    plain = get(f"Token {operator}", Accept="text/plain")
    assert plain.content.startswith(b"# HELP usher_oldest_overdue_seconds ")
    modern = get(f"Bearer {operator}", Accept="application/openmetrics-text;version=1.0.0")
    assert modern.content.endswith(b"# EOF\n")


def test_the_overdue_age_grows_until_a_worker_comes(clock, scrape, shop, worker):
    overdue = ("usher_oldest_overdue_seconds", DECLINED_QUEUE)
    assert scrape()[overdue] == 0
    paused = shop.declined()
    Ticket.objects.filter(pk=paused.ticket_id).update(paused=True)
    clock.advance(seconds=500)
    shop.declined(), shop.assigned()
    clock.advance(seconds=90)
    shop.declined()

    before = scrape()
    assert before[overdue] == 90
    assert before["usher_due_tickets", DECLINED_QUEUE] == 2
    assert before["usher_tickets", DECLINED_QUEUE] == 3
    assert before["usher_workers", DECLINED_QUEUE] == 0
    assert before["usher_tickets", "service_request:ASSIGNED"] == 1
    assert ("usher_oldest_overdue_seconds", "service_request:ASSIGNED") not in before

    worker.drain(DECLINED_QUEUE)
    Queue.objects.filter(name=DECLINED_QUEUE).update(paused=True)
    after = scrape()
    assert (after[overdue], after["usher_workers", DECLINED_QUEUE]) == (0, 1)
    assert after["usher_queue_paused", DECLINED_QUEUE] == 1
    assert after["usher_recent_passes", "moved", DECLINED_QUEUE] == 2
    clock.advance(minutes=6)
    assert scrape()["usher_recent_passes", "moved", DECLINED_QUEUE] == 0


@on_sqlite
def test_more_tickets_cost_no_more_queries_and_counts_stop_at_a_limit(scrape, shop, monkeypatch):
    monkeypatch.setattr(metrics, "COUNT_LIMIT", 2)
    with CaptureQueriesContext(connection) as queries:
        scrape()
    with_none = len(queries)
    for _ in range(3):
        shop.declined()
    with CaptureQueriesContext(connection) as queries:
        assert scrape()["usher_tickets", DECLINED_QUEUE] == 2
    assert len(queries) == with_none


@on_sqlite
def test_the_alerts_and_the_manual_name_only_what_exists(clock, scrape, worker):
    HandlerKey.objects.update(expiry_date=clock.now + timedelta(hours=1))
    worker.schedule()
    Line.objects.create(name="service payments")
    found = scrape()
    assert found["usher_key_expires_in_seconds", DECLINED_QUEUE] == 3600

    [group] = yaml.safe_load((CHECKOUT / "deploy/alerts.yml").read_text())["groups"]
    for rule in group["rules"]:
        named = re.findall(r'(usher_\w+)(?:\{\w+="([^"]+)"\})?', rule["expr"])
        assert named
        for name, label in named:
            assert any(key[0] == name and (not label or label in key) for key in found), name
    manual = (CHECKOUT / "docs/operations.md").read_text()
    assert set(re.findall(r"`(usher_\w+)`", manual)) == {name for name, *_ in found}
