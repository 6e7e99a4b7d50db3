import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from io import StringIO

import pytest
from django.apps import apps
from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db import connection, connections, transaction
from django.test import Client

from backend.orders.models import Order
from backend.orders.services import place_order
from handlers.record import Effects, Record
from tests.support.backend import client_for
from tests.support.databases import on_postgres, on_sqlite
from tests.support.orders import do
from tests.support.people import ADA, BOB, OPEN, RESTING, fresh, tables_with
from tests.support.waiting import wait_for
from tickets import Refused, TicketError
from tickets.deliveries import deliver
from tickets.diagnosis import diagnose
from tickets.engine import (
    act,
    controls,
    create,
    create_many,
    erase,
    erasure,
    post_event,
    send_event,
    wake,
)
from tickets.engine.actors import Actor
from tickets.links import confirmation_link
from tickets.models import (
    Delivery,
    Draft,
    Incident,
    Move,
    Queue,
    ReviewRequest,
    Revision,
    Ticket,
    Version,
    Wake,
)
from tickets.schedules import schedule
from tickets.simulation.replay import cases
from tickets.testing.kit import Kit

# Erasure deletes these rows, if they are about the ticket, by more than a plain filter.
DELETED_WITH_CARE = {"Offer", "Note", "Wake", "Lane"}
# Each column that `erasure.DELETED` and `erasure.BLANKED` leave, and that is therefore known to
# hold nothing of a ticket's person. `key` becomes a digest, `swept_to` loses the name of the
# ticket's lane, and a pin in a `workspace` is named.
LEFT = {
    "Receipt": "digest state at",
    "Ticket": """type status key stay status_entered_at created_at priority due_at lease wake_count
        leased_wake_count outcome finished_at erased_at parent children last_ending errors
        alone lost_leases quick_moves trouble""",
    "Move": "ticket stay source target action at",
    "Delivery": "ticket sender message destination kind ended",
    "Schedule": "ticket cron time_zone child overlap missed next_at last_at",
    "Incident": "cause ticket opened_at closed_at",
    "Tally": "minute queue ending count",
    "Line": "name flow slowed advance_at",
    "Queue": "name active paused swept_to",
    "Version": """queue number name workspace digest capabilities shipped author drawn_by note
        created_at""",
    "ReviewRequest": """state note from_command submitted_by submitted_at closed_by closed_at
        comment""",
    "RequestedChange": "request queue name workspace base drawn_by",
    "Draft": "queue workspace base revision tab author saved_at",
    "Revision": "queue number workspace base kind author at authors published passing shown",
    "Presence": "tab queue user seen_at",
    "HandlerKey": "prefix hashed_key created name revoked expiry_date queues capabilities",
    "ApplicationToken": "prefix hashed_key created name revoked expiry_date user",
    "Installation": "uuid second_person",
    "Role": "name group given_name",
    "Worker": "name key queues release seen_at live_until",
    "TypeSettings": "type state",
    "CalendarEdition": "edition timetable",
    "SettingChange": "type name kind old new actor reason at",
}


def run(*arguments):
    call_command("erase", *map(str, arguments), "--skip-checks", stdout=(out := StringIO()))
    return out.getvalue()


def outline():
    moves = Move.objects.filter(ticket__type="claim").order_by("pk")
    columns = ("status", "outcome", "finished_at", "parent", "children")
    return (
        list(moves.values_list("ticket", "source", "target", "action", "at")),
        list(Ticket.objects.filter(type="claim").order_by("pk").values_list(*columns)),
    )


def test_every_column_is_either_erased_or_known_to_be_impersonal():
    left = {
        model.__name__: {field.name for field in model._meta.concrete_fields}
        - {"id", *erasure.BLANKED.get(model, ())}
        for model in apps.get_app_config("tickets").get_models()
        if not model._meta.proxy
        if model not in erasure.DELETED and model.__name__ not in DELETED_WITH_CARE
    }
    assert left == {name: set(columns.split()) for name, columns in LEFT.items()}, (
        "If the new column can hold a ticket's data, erase it in tickets/engine/erasure.py."
        " If it cannot, add it to LEFT."
    )


def test_a_whole_family_is_erased_and_nobody_else(claims):
    claims.whole_life(BOB)
    ticket = claims.whole_life(ADA)
    names = "lane ticket move pass snapshot event note reference delivery incident"
    everywhere = {f"tickets_{name}" for name in names.split()}
    assert tables_with(BOB) == everywhere
    Queue.objects.update(swept_to=ADA)
    assert tables_with(ADA) == everywhere | {"tickets_queue"}
    before = outline()

    done = erase(ticket, by="privacy desk")
    assert (tables_with(ADA), tables_with(BOB)) == (set(), everywhere)
    assert outline() == before
    assert (len(done.tickets), len(done.discarded), done.under_way) == (4, 1, [])

    assert erase(ticket.pk, by="someone else").tickets == done.tickets
    assert [note.actor for note in ticket.notes.all()] == ["privacy desk"]


@on_sqlite
def test_an_unfinished_ticket_or_descendant_is_refused_and_nothing_changes(claims):
    ticket = claims.new()
    child = claims.child_of(ticket)
    grandchild = claims.child_of(child)
    unsent = deliver(ticket, "hello", to=ADA, pin="1")
    with pytest.raises(Refused, match="It is OPEN"):
        erase(ticket, by="test")
    claims.finish(ticket, child)
    with pytest.raises(Refused, match=f"ticket {grandchild.pk}, is OPEN"):
        erase(ticket, by="test")
    with pytest.raises(TicketError, match="no ticket 999"):
        erase(999, by="test")
    assert not Ticket.objects.exclude(erased_at=None).exists()
    assert fresh(unsent).status == "PENDING"


@on_sqlite
def test_an_unsent_delivery_never_goes_and_holds_back_no_other(claims, clock, service):
    ticket, other = claims.new(), claims.new(BOB)
    claims.finish(ticket)
    claimed = deliver(ticket, "hello", to=ADA, pin="1")
    late = claims.lease("delivery:PENDING")
    queued = deliver(ticket, "hello", to=ADA, pin="2")
    deliver(other, "hello", to=BOB, pin="3")

    done = erase(ticket, by="test")
    assert (done.discarded, done.under_way) == ([claimed.pk, queued.pk], [claimed.pk])
    assert late.act("mark-dead", error=ADA) == [("stale", "stale")]
    late.report(Record("processing_error", error=ADA, error_code="broken"))
    Kit(clock).run("delivery:PENDING")
    assert [request.json["data"]["to"] for request in service.requests] == [BOB]
    assert not Delivery.objects.filter(ended=False).exists()
    assert tables_with(ADA) == set()


@pytest.mark.parametrize("action", ["finish", "rest"])
@on_sqlite
def test_nothing_that_comes_later_is_stored(claims, settings, action):
    settings.USHER_PUBLIC_URL = "http://testserver"
    ticket = claims.new()
    link = confirmation_link(
        ticket, "reply", expires=timedelta(days=1), question="?", payload={"from": ADA}
    )
    late = claims.lease()
    late.act(action)
    erase(ticket, by="test")

    late.report(Record("moved", ADA))
    assert send_event(ticket, "reply", id=ADA, by=ADA, payload={"from": ADA}) == "late"
    post_event(ticket, "reply", id=ADA, by=ADA, payload={"from": ADA})
    wake(claims.type, ticket)
    assert Client().post(link).status_code == 410
    [refusal] = controls.control("note", {ticket.pk: 2}, Actor("test"), ADA)
    assert refusal.code == "erased"
    with pytest.raises(Refused, match="erased"):
        deliver(ticket, "hello", to=ADA, pin="1")
    with pytest.raises(TicketError):
        claims.finish(ticket)
    assert tables_with(ADA) == set()
    assert fresh(ticket).due_at is None
    assert cases.waiting(RESTING, None, 10) == []


@on_sqlite
def test_a_resting_ticket_is_refused_while_its_handler_has_more_to_do(claims):
    ticket = claims.new()
    act(ticket, "rest", by="test")
    send_event(ticket, "reply", id="1", by="test")
    with pytest.raises(Refused, match="more to do"):
        erase(ticket, by="test")
    taking = claims.lease(RESTING)
    taken = [event["id"] for event in taking.context["events"]]
    taking.wait("reply", effects=Effects(taken=taken, stay_memory={"note": ADA}))
    assert ADA in str(fresh(ticket).stay_memory)
    erase(ticket, by="test")
    assert tables_with(ADA) == set()


def _while_erasing(ticket, job):
    """Run the job in another thread, which has to wait for an erasure's commit."""

    def elsewhere():
        try:
            return job()
        finally:
            connections.close_all()

    def is_waiting():
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT pg_backend_pid() IN (SELECT unnest(pg_blocking_pids(pid)) FROM pg_locks)"
            )
            return cursor.fetchone()[0]

    with ThreadPoolExecutor() as pool, transaction.atomic():
        erase(ticket, by="test")
        result = pool.submit(elsewhere)
        wait_for(is_waiting)
    return result


@on_postgres
def test_a_report_or_a_creation_that_races_with_the_erasure_loses(claims, settings):
    settings.USHER_LOCK_TIMEOUT_SECONDS = 60
    ticket, late = claims.new(), claims.lease()
    late.act("finish")
    _while_erasing(ticket, lambda: late.report(Record("moved", ADA))).result()
    assert tables_with(ADA) == set()

    claims.finish(other := claims.new(BOB))
    assert _while_erasing(other, lambda: claims.new(BOB)).exception().code == "duplicate_key"


@on_sqlite
def test_what_a_crash_left_pending_is_erased_and_a_childs_end_still_counts(claims):
    claims.finish(ticket := claims.new())
    event = {"name": "reply", "id": ADA, "payload": {}, "actor": ADA}
    Wake.objects.create(type="claim", statuses=["DONE"], ticket_id=ticket.pk, event=event)
    Wake.objects.create(type="service_request", statuses=["BOOKED"], lookups={"client": ADA})
    Wake.objects.create(type="", statuses=[], ticket_id=ticket.pk, ended={"paid": 1})
    erase(ticket, by="test")
    assert tables_with(ADA) == set()
    assert fresh(ticket).children["outcomes"] == {"paid": 1}


@on_sqlite
def test_an_incident_of_the_first_release_loses_an_example_that_may_be_the_tickets(claims, clock):
    def incident(cause, example):
        clock.advance(seconds=1)
        Incident.objects.create(cause=cause, example=example, opened_at=clock.now)
        clock.advance(seconds=1)

    incident(f"{OPEN}/before", BOB)
    ticket = claims.new()
    incident(f"{OPEN}/during", ADA)
    incident("other:OPEN/during", BOB)
    claims.finish(ticket)
    incident(f"{OPEN}/after", BOB)
    erase(ticket, by="test")
    assert (tables_with(ADA), Incident.objects.filter(example=BOB).count()) == (set(), 3)


@on_sqlite
def test_a_used_key_stays_used(claims):
    parent = claims.new(BOB)
    claims.finish(child := claims.child_of(parent), ticket := claims.new())
    for each in (child, ticket, ticket):
        erase(each, by="test")
    assert tables_with(ADA) == {"tickets_note"}  # The parent's own record of the split.
    assert claims.child_of(parent) == child
    with pytest.raises(TicketError, match="already"):
        claims.new()
    with pytest.raises(TicketError, match=ADA):
        create_many(claims.type, keys=["unused", ADA], by="test")
    with pytest.raises(TicketError, match="printable"):
        claims.new(fresh(ticket).key)

    # A process of the first release would have let the key be used again.
    claims.finish(twin := claims.new("twin"))
    Ticket.objects.filter(pk=twin.pk).update(key=ADA)
    erase(twin, by="test")
    assert fresh(twin).key is None


@on_sqlite
def test_an_order_keeps_its_link_and_its_idempotency_key_and_leaves_the_admins_log(shop):
    asked = {"service": shop.service, "client": ADA, "price": 5, "currency": "EUR", "key": ADA}
    order = place_order(by="test", **asked)
    do(order, "cancel")
    user = User.objects.create(username="staff")
    LogEntry.objects.log_actions(user.pk, [order, shop.service], CHANGE, "Changed it.")
    assert f"Erased ticket {order.ticket_id}," in run(order.pk, "--by", "Grace")
    assert tables_with(ADA) == {"orders_order"}
    assert {each.object_repr for each in LogEntry.objects.all()} == {"(erased)", str(shop.service)}
    assert place_order(by="test", **asked) == order
    assert Order.objects.get().ticket_id == order.ticket_id
    assert order.ticket.notes.get().actor == "Grace"


@on_sqlite
def test_a_stopped_schedule_loses_its_inputs(claims):
    inputs = {"cron": "0 2 * * *", "child": "claim", "inputs": {"who": ADA}}
    ticket = create(schedule, by="test", inputs=inputs)
    act(ticket, "stop", by="test")
    assert tables_with(ADA) == {"tickets_schedule"}
    erase(ticket, by="test")
    assert tables_with(ADA) == set()


@on_sqlite
def test_the_command_names_each_pin_and_the_parent_and_explains_a_refusal(claims):
    parent = claims.new()
    child = claims.child_of(parent)

    def pinned(**names):
        contexts = {name: {"ticket": {"id": pk, "type": "claim"}} for name, pk in names.items()}
        examples = [{"name": n, "inputs": {"context": c}} for n, c in contexts.items()]
        return json.dumps({"usher": {"examples": [*examples, {"name": "A scenario"}, 7]}})

    Version.objects.filter(queue=OPEN).update(workspace=pinned(old=child.pk, other=parent.pk))
    Draft.objects.create(queue_id=OPEN, workspace=pinned(new=child.pk))
    Draft.objects.create(queue_id=RESTING, workspace='{"examples"')
    both = pinned(own=child.pk, other=parent.pk)
    Revision.objects.create(queue_id=OPEN, workspace=both, at=child.created_at)
    waiting, closed = (
        ReviewRequest.objects.create(submitted_at=child.created_at, closed_at=at)
        for at in (None, child.created_at)
    )
    for request in (waiting, closed):
        request.changes.create(queue_id=OPEN, workspace=both, drawn_by=[])
    with pytest.raises(CommandError, match="It is OPEN"):
        run(child.pk, "--ticket")
    with pytest.raises(CommandError, match="no ticket"):
        run("x", "--type", "claim")
    claims.finish(child)
    assert run(child.pk, "--type", "claim").splitlines()[3:] == [
        f"Its parent, ticket {parent.pk}, may still hold what it gave this child.",
        f"The pinned example “old” in version 1 of {OPEN} still holds its data.",
        f"The pinned example “new” in the draft of {OPEN} still holds its data.",
        f"The pinned example “own” in request {waiting.pk} for {OPEN} still holds its data.",
    ]
    assert closed.changes.get().workspace == Revision.objects.get().workspace
    assert json.loads(Revision.objects.get().workspace) == json.loads(pinned(other=parent.pk))


@on_sqlite
def test_the_desk_and_the_api_show_what_is_left(claims):
    ticket = claims.whole_life(ADA)
    done = erase(ticket, by="Grace")
    user = User.objects.create_superuser("root")
    api, desk = client_for(user), Client()
    desk.force_login(user)
    for pk in done.tickets:
        assert diagnose(pk).summary.endswith("Its data has been erased.")
        page = desk.get(f"/admin/tickets/ticket/{pk}/change/").text
        assert "erased by Grace" in page
        assert 'name="operation"' not in page
        for route in ("", "history/", "passes/", "events/", "diagnosis/"):
            assert api.get(f"tickets/{pk}/{route}").status_code == 200
    assert api.get(f"tickets/claim:{ADA}/").json()["erased_at"]
    assert [each["id"] for each in api.get(f"tickets/?key={ADA}").json()["results"]] == [ticket.pk]
    assert list(desk.get(f"/admin/tickets/ticket/?q={ADA}").context["cl"].queryset) == [ticket]
