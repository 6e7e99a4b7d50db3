"""Taking a status's handler away, and giving it back."""

from io import StringIO

import pytest
from django.core.management import call_command

from tests.codegen import build
from tests.support import publishing
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.leases import Lease
from tests.support.orders import DECLINED_QUEUE, passes_of, ticket_of
from tests.tickets.editor.conftest import Author
from tests.tickets.editor.test_history import sections, story
from tests.tickets.test_incidents import held_until_in_trouble, open_causes
from tickets.diagnosis import diagnose
from tickets.models import Version
from tickets.publishing import versions
from tickets.testing.worker import InProcessWorker

ASSIGNED = "service_request:ASSIGNED"


@pytest.fixture
def given(database, clock):
    """A publisher of ASSIGNED, which has been given its first handler."""
    publishing.publish(build.handler(build.defer(3600), queue=ASSIGNED), name="assigned")
    return Author(member_of("Publisher"), ASSIGNED)


@pytest.fixture
def own_declined(database, clock):
    """As if DECLINED, which is declared to need a handler, had got it from a user."""
    Version.objects.filter(queue=DECLINED_QUEUE).update(shipped=False)


def test_tickets_wait_for_people_and_go_on_once_a_version_is_back(given, shop, clock):
    worker = InProcessWorker()
    order = shop.assigned()
    worker.drain()
    told = sections(given.get("withdraw/preview").json())
    assert "1 ticket is in ASSIGNED" in told["What happens"] and "decline" in told["What happens"]
    assert "Take care" not in told and "-    ticket.defer(3600)" in told["Python"]

    assert given.post("withdraw", active=1, note="Not yet").json()["active"] is None
    clock.advance(hours=2)
    assert worker.schedule()[ASSIGNED] is None and not worker.run_batch(ASSIGNED)
    why = diagnose(order.ticket_id)
    assert (why.code, why.due_at) == ("waiting_for_person", None)
    assert "user:publisher withdrew its handler" in why.evidence[-1].text

    assert not given.post("roll-back/preview", number=1).json()["blocked"]
    given.post("roll-back", number=1, active=None)
    worker.drain()
    assert passes_of(order)[-1].last_at == clock.now
    assert story(given) == [("activate", 1, ""), ("withdraw", 1, "Not yet"), ("publish", 1, "")]


def test_a_pass_under_way_is_still_recorded(own_declined, publisher, shop, handler_api):
    order = shop.declined()
    lease = Lease(handler_api)
    assert "declared to need" in sections(publisher.get("withdraw/preview").json())["Take care"]
    publisher.post("withdraw", active=1)
    lease.defer(60)
    assert (ticket_of(order).lease, passes_of(order)[-1].record.ending) == ("", "deferred")
    assert diagnose(order.ticket_id).code == "no_handler"


def test_the_handlers_incidents_close(own_declined, publisher, shop, worker, clock):
    held_until_in_trouble(shop, worker, clock, 2)
    assert open_causes()
    publisher.post("withdraw", active=1)
    assert open_causes() == []


@on_sqlite
def test_only_the_version_that_was_seen_is_withdrawn_and_only_once(given):
    publishing.publish(build.handler(build.defer(60), queue=ASSIGNED), name="assigned")
    answers = [given.post("withdraw", active=seen).json() for seen in (1, 2, 2, None)]
    assert [each.get("code") for each in answers] == ["replaced", None, None, "no_handler"]
    late = Author(member_of("Publisher", name="colleague"), ASSIGNED).post("withdraw", active=2)
    assert "withdrawn meanwhile" in late.json()["detail"]
    assert [kind for kind, *_ in story(given)].count("withdraw") == 1


@on_sqlite
def test_a_status_that_has_never_been_without_a_handler_keeps_it(publisher):
    assert not publisher.get("history").json()[0]["withdrawable"]
    assert publisher.post("withdraw", active=1).json()["code"] == "needs_handler"
    assert versions.active(DECLINED_QUEUE)


@on_sqlite
def test_migrate_leaves_it_withdrawn_and_export_says_so(own_declined, publisher, tmp_path):
    call_command("export", tmp_path, stdout=StringIO())
    kept = tmp_path / f"{versions.active(DECLINED_QUEUE).name}.json"
    publisher.post("withdraw", active=1)
    call_command("migrate", verbosity=0)
    assert versions.active(DECLINED_QUEUE) is None
    call_command("export", tmp_path, stdout=(said := StringIO()))
    assert f"{kept} is left as it is, but the handler of {DECLINED_QUEUE} is" in said.getvalue()
