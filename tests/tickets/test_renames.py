"""With `was=`, all that was stored or configured under an old name carries on."""

import json
from datetime import timedelta

import msgspec
import psycopg
import pytest
from asgiref.sync import async_to_sync
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

from codegen import compile_workspace
from codegen.annex import extend_annex
from handlers import wire
from handlers.outside import functions
from handlers.simulation.replay.pins import ScenarioExample
from tests.codegen import build, long
from tests.support import publishing
from tests.support.backend import JsonClient
from tests.support.databases import on_postgres, on_sqlite
from tests.support.loans import FIRST, SECOND, THIRD
from tickets import BadArguments, Event, Field, Operation, Status, TicketType, simulation
from tickets.declaring import registry
from tickets.engine import act, controls, create, keys, renames, settings, tokens
from tickets.engine.actors import Actor
from tickets.links import confirmation_link
from tickets.models import Lane, Pass, Queue, ReviewRequest, Ticket, Version
from tickets.operations import breakage
from tickets.publishing import drafts, revisions, versions
from tickets.testing.worker import InProcessWorker


def ending(loans, ticket):
    loans.kit.skip(minutes=61)
    ticket = loans.kit.ticket(ticket)
    return ticket.status, ticket.memory, ticket.moves.latest("stay").arguments


def well_ended(names):
    return names["final"], {"pen": "a blue pen"}, {names["parameter"]: "B7"}


@pytest.mark.parametrize(
    ("database", "republish"), [("sqlite", False), ("postgresql", True)], indirect=["database"]
)
def test_a_stay_outlasts_two_renames_of_everything(loans, republish):
    noted, in_inbox, waiting = loans.under_way(), loans.start(), loans.start()
    loans.kit.run()
    loans.sign(in_inbox)
    published = list(Version.objects.values_list("pk", "number", "workspace", "digest"))
    for releases in ((FIRST, SECOND), (FIRST, SECOND, THIRD)):
        loans.deploy(*releases)
        assert not list(breakage.find_all())
        if republish:
            loans.publish()
            loans.kit.run()
    assert loans.sign(waiting, SECOND) == "waiting"

    assert [ending(loans, each) for each in (noted, in_inbox, waiting)] == [well_ended(THIRD)] * 3
    assert (len(loans.holds), len(loans.service.requests)) == (3, 6)
    assert set(published) <= set(Version.objects.values_list("pk", "number", "workspace", "digest"))
    assert not [
        row for row in Pass.objects.filter(ticket__type="loan") if "blue" in row.inputs_json
    ]


@on_sqlite
@pytest.mark.parametrize("part", ["payload", "operation"])
def test_one_rename_alone_is_followed(loans, part):
    ticket = loans.under_way()
    loans.deploy(FIRST, {part: SECOND[part]})
    loans.publish()
    assert (ending(loans, ticket), len(loans.holds)) == (well_ended(FIRST), 1)


@on_sqlite
def test_a_retry_has_the_first_key_and_the_present_arguments(loans):
    answer, loans.service.answer = loans.service.answer, lambda request: 503
    loans.start()
    loans.kit.run()
    loans.service.answer = answer
    loans.deploy(FIRST, SECOND, THIRD)
    loans.publish()
    loans.kit.skip(minutes=2)
    before, after = loans.holds
    assert before.headers["idempotency-key"] == after.headers["idempotency-key"]
    assert (before.json, after.json) == ({"who": "Ada"}, {"who_3": "Ada"})
    assert loans.kit.sent[0].data == {"about_3": "B7"}


@on_sqlite
def test_a_python_operation_may_keep_its_old_names(loans, monkeypatch):
    monkeypatch.setitem(functions._functions, "reserve", lambda a: {"shelf": a.arguments["who"]})
    loans.deploy(FIRST, SECOND, http=False)
    assert ending(loans, loans.under_way())[2] == {"place_2": "Ada"}


@on_sqlite
def test_a_rename_changes_nothing_that_a_worker_compiles(loans):
    def given():
        version = versions.active(loans.queue).pk
        answer = json.loads(InProcessWorker().send("GET", f"versions/{version}/", None)[1])
        return json.loads(answer["workspace"]), answer["contract"]

    before = given()
    assert b'"was"' not in msgspec.json.encode(registry.contract())
    loans.deploy(FIRST, SECOND)
    loans.publish()
    assert given() == before


@on_sqlite
def test_an_old_key_and_an_old_queue_name_serve_the_renamed_status(loans, hints):
    secret = keys.create_key("old", queues=["loan:ASKED"], capabilities=["loan.lend"])[1]
    loans.deploy(FIRST, SECOND)
    ticket, worker = loans.start(), InProcessWorker(secret)
    assert {hint.queue for hint in hints} >= {"loan:ASKED", "loan:ASKED_2"}
    asked = wire.ScheduleRequest("old", ["loan:ASKED"])
    assert async_to_sync(worker.api.schedule)(asked).queues == {"loan:ASKED": 0}
    assert worker.run_batch("loan:ASKED") and loans.kit.ticket(ticket).last_ending == "waiting"
    route = f"handler/tickets/{ticket.pk}/actions/lend/"
    answer = JsonClient(f"Api-Key {secret}").post(route, {"arguments": {"place": "C1"}})
    assert answer.json() == {"status": "LENT_2"}
    assert keys.create_key("new", queues=["loan:ASKED"])[0].queues == ["loan:ASKED_2"]


@on_sqlite
def test_old_names_work_in_routes_links_and_subscriptions(loans, settings):
    settings.USHER_PUBLIC_URL, settings.USHER_SUBSCRIPTIONS = "http://x", {"shop": ["loan:LENT"]}
    linked, hour = loans.start(), timedelta(hours=1)
    link = confirmation_link(linked, "signed", expires=hour, question="?", payload={"pen": "red"})
    loans.deploy(FIRST, SECOND)
    admin = User.objects.create_superuser("admin")
    api, browser = JsonClient(f"Token {tokens.create_token(admin, 't')[1]}"), Client()

    assert browser.post(link.removeprefix("http://x")).status_code == 200
    made = api.post("tickets/", {"type": "loan", "inputs": {"reader": "Bo"}}).json()["id"]
    event = {"id": "1", "name": "signed", "payload": {"pen": "red"}}
    assert api.post(f"tickets/{made}/events/", event).json() == {"state": "waiting"}
    for pk in (linked.pk, made):
        [shown] = api.get(f"tickets/{pk}/events/").json()["results"]
        assert (shown["name"], shown["payload"]) == ("signed_2", {"pen_2": "(secret)"})
    found = api.get("tickets/?status=ASKED").json()["results"]
    assert [each["status"] for each in found] == ["ASKED_2"] * 2
    browser.force_login(admin)
    assert browser.get("/admin/tickets/ticket/?status=ASKED").context["cl"].result_count == 2
    assert browser.get("/editor/handlers/loan:ASKED/").status_code == 200

    with pytest.raises(BadArguments, match="Give place_2 once"):
        act(made, "lend", by="test", arguments={"place": "C1", "place_2": "C2"})
    answer = api.post(f"tickets/{made}/actions/lend/", {"arguments": {"place": "C1"}})
    assert answer.json()["status"] == "LENT_2"
    assert Ticket.objects.get(pk=made).deliveries.get().fields["to"] == "LENT_2"


@on_sqlite
def test_a_setting_keeps_its_variable_and_its_value_from_the_desk(loans, monkeypatch):
    def value():
        return settings.values(loans.type)[loans.names["setting"]]

    def choose(number):
        name = loans.names["setting"]
        seen = settings.last_changes(loans.type).get(name, 0)
        settings.change(loans.type, name, number, Actor.of("test"), "Why not.", seen=seen)

    monkeypatch.setenv("LOAN_WAIT_SECONDS", "500")
    ticket = loans.under_way()
    choose(400)
    loans.deploy(FIRST, SECOND)
    assert value() == 400
    choose(None)
    assert value() == 500
    monkeypatch.setenv("LOAN_WAIT_SECONDS_2", "60")
    loans.kit.skip(seconds=61)
    assert loans.kit.ticket(ticket).status == "LENT_2"


def test_a_move_changes_only_the_status_and_can_be_stopped(loans, monkeypatch):
    monkeypatch.setattr(renames, "CHUNK", 2)
    monkeypatch.setattr(renames, "CHUNKS_TO_A_LINE", 1)
    monkeypatch.setenv("USHER_SERVICE_WAREHOUSE_RATE", "1/m")
    tickets = [loans.start(lane=lane) for lane in ("a", "b", "", "")]
    loans.kit.run()
    paused, finished = loans.start(), loans.start()
    Ticket.objects.filter(pk=paused.pk).update(paused=True)
    act(finished, "lend", by="test", arguments={"place": "C1"})
    controls.pause_queue(loans.queue, True, Actor.of("test"), "For the deploy.")
    rows = Ticket.objects.filter(type="loan").order_by("pk").values()
    before = list(rows.all())
    assert "in_line" in {row["last_ending"] for row in before}

    def interrupt(line):
        raise KeyboardInterrupt

    loans.declare(FIRST, SECOND)
    with pytest.raises(KeyboardInterrupt):
        renames.move_all(interrupt)
    assert Ticket.objects.filter(status="ASKED").count() == 3
    assert {each.status for each in Ticket.objects.filter(type="loan")} == {"ASKED_2", "LENT_2"}
    loans.deploy(FIRST, SECOND)
    assert list(rows.all()) == [row | {"status": f"{row['status']}_2"} for row in before]
    assert not Lane.objects.filter(queue="loan:ASKED")
    queue = Queue.objects.get(name__startswith="loan:")
    assert (queue.name, queue.paused, queue.notes.count()) == ("loan:ASKED_2", True, 2)

    controls.pause_queue(loans.queue, False, Actor.of("test"), "It is done.")
    for each in tickets:
        loans.sign(each)
    loans.kit.skip(minutes=5)
    assert len(loans.holds) == 4
    assert [ending(loans, each) for each in tickets] == [well_ended(SECOND)] * 4


@on_postgres
def test_a_locked_ticket_is_left_for_reconciliation(loans, database):
    locked, _ = loans.under_way(), loans.under_way()
    with psycopg.connect(database) as other:
        other.execute("SELECT FROM tickets_ticket WHERE id = %s FOR UPDATE", [locked.pk])
        loans.deploy(FIRST, SECOND)
    assert [each.pk for each in Ticket.objects.filter(status="ASKED")] == [locked.pk]
    assert ending(loans, locked) == well_ended(SECOND)


@on_sqlite
def test_the_release_before_reads_and_reports_on_what_the_next_has_moved(loans):
    def switch(method, path, body):
        """The next release migrates while a pass of this one is making its call."""
        if path == "reports/":
            loans.deploy(FIRST, {"status": "ASKED_2"})
            loans.declare(FIRST, will_be="ASKED_2")
        return send(method, path, body)

    loans.deploy(FIRST, will_be="ASKED_2")
    ticket, worker = loans.start(), InProcessWorker()
    send, worker.send = worker.send, switch
    worker.run_batch("loan:ASKED")
    assert Ticket.objects.filter(status="ASKED_2", last_ending="waiting").get().status == "ASKED"
    assert ticket.passes.count() == 1 and loans.sign(ticket) == "waiting"
    straggler = loans.start()
    loans.sign(straggler)

    loans.declare(FIRST, {"status": "ASKED_2"})
    assert [ending(loans, each) for each in (ticket, straggler)] == [well_ended(FIRST)] * 2
    assert len(loans.holds) == 2


@on_sqlite
def test_migrate_in_the_release_before_moves_a_status_back(loans):
    ticket = loans.under_way()
    loans.deploy(FIRST, {"status": "ASKED_2"})
    loans.deploy(FIRST, will_be="ASKED_2")
    assert Ticket.objects.filter(status="ASKED").count() == 1
    assert ending(loans, ticket) == well_ended(FIRST)


@on_sqlite
def test_was_may_come_a_release_late(loans):
    ticket = loans.under_way()
    loans.deploy(FIRST, SECOND, was=False)
    later = loans.publish()
    loans.deploy(FIRST, SECOND)
    assert versions.active(loans.queue) == later and len(versions.history(loans.queue)) == 2
    assert (ending(loans, ticket), len(loans.holds)) == (well_ended(SECOND), 1)


@on_sqlite
def test_a_draft_its_pins_and_recorded_passes_carry_on(loans):
    ticket = loans.start()
    loans.kit.run()
    loans.sign(ticket)
    loans.kit.run()
    ending(loans, ticket)
    for row in ticket.passes.all():
        drafts.pin_pass(row, f"Pass {row.pk}", "author")
    accepted = {"check": "no_deadline", "about": "ASKED", "reason": "Readers may take their time."}
    workspace = extend_annex(drafts.opened(loans.queue).workspace, "acknowledged", accepted)
    for scenario in simulation.explore(compile_workspace(workspace, registry.contract())).scenarios:
        sentences = {fact.question: fact.answer for fact in scenario.story if fact.supposition}
        for given in (scenario.given, sentences):
            pin = {"kind": "scenario", "name": "A way", "given": given}
            pin |= {"steps": scenario.steps, "ending": scenario.ending}
            workspace = simulation.with_example(workspace, pin)
        workspace = simulation.with_example(workspace, ScenarioExample.of(scenario, "With values"))
    seen = drafts.opened(loans.queue).revision
    drafts.save(loans.queue, drafts.Save(workspace, seen, 1, "tab"), "author")
    request = ReviewRequest.objects.create(submitted_at=ticket.created_at)
    request.changes.create(queue_id=loans.queue, workspace=workspace, drawn_by=[])

    loans.deploy(FIRST, SECOND, THIRD)
    assert request.queues == [loans.queue]
    opened = drafts.opened(loans.queue)
    assert [each.number for each in revisions.of(loans.queue)] == [*range(seen + 1, 0, -1)]
    assert json.loads(opened.workspace)["blocks"] == json.loads(loans.workspace())["blocks"]
    draft = compile_workspace(opened.workspace, registry.contract())
    results = simulation.check_examples(draft, apart=False)
    assert len(results) > 10 and [each.name for each in results if each.difference] == []
    findings = simulation.survey_with_draft(draft).findings
    assert [each.acknowledged for each in findings] == [accepted["reason"]]
    row = ticket.passes.latest("pk")
    assert "lend_3" in str(simulation.drawn_path(row)["lines"])
    assert "caution" not in simulation.drawn_path(row)
    state = simulation.replay.begin(loans.queue, 100, None)
    while state.done < state.total:
        simulation.replay.advance(state, loans.queue, draft, apart=False)
    summary = simulation.replay.report(loans.queue, state, draft).summary
    assert "3 recent passes" in summary and summary.endswith("no decision changes.")


@on_sqlite
def test_a_parent_follows_its_childs_renames(loans, own_types):
    def counted(status):
        outcomes = build.context("children.outcomes")
        return build.block("usher_json_field", {"PATH": status}, VALUE=outcomes)

    shelf = TicketType("shelf", statuses=[Status("OPEN")], children=["loan"])
    body = (
        long.spawn(long.recall("next", "1"), "loan", reader="Ada"),
        long.remember("counts", [counted("LENT"), counted("LENT_2")]),
        long.remember("next", "2"),
        build.defer(7200),
    )
    publishing.publish(build.handler(*body, queue="shelf:OPEN"), name="shelf")
    parent = create(shelf, by="test")
    for releases in ([FIRST], [FIRST, SECOND]):
        loans.deploy(*releases)
        loans.kit.run()
        child = Ticket.objects.filter(parent=parent).latest("pk")
        act(child, "lend", by="test", arguments={"place": "C1"})
    loans.kit.run()
    assert loans.kit.ticket(parent).memory["counts"] == [2, 2]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"statuses": [Status("A"), Status("B", was=["A"])]}, "the name of another status"),
        ({"statuses": [Status("A", will_be="B"), Status("B")]}, "the name of another status"),
        ({"statuses": [Status("A", was="OLD")]}, r"takes a list, oldest first: was=\['OLD'\]"),
        ({"statuses": [Status("A", was=["A"])]}, "has the name 'A' twice"),
        ({"statuses": [Status("A", was=["a:b"])]}, "must match"),
        ({"inputs": [Field("a", was=[1])]}, "holds 1, which is not a name"),
        ({"events": [Event("a", was=["x"]), Event("b", was=["x"])]}, "'a' claims that name too"),
        ({"events": [Event("stop", was=["cancel"])]}, "is Usher's own"),
        ({"operations": [Operation("o", result=(Field("a", was="b"),))]}, "result field of o"),
    ],
)
def test_a_mistaken_was_is_refused(own_types, parts, message):
    with pytest.raises(ImproperlyConfigured, match=message):
        TicketType("mistaken", **{"statuses": [Status("A")]} | parts)


def test_an_action_cannot_take_a_name_that_another_had(own_types):
    declared = TicketType("mistaken", statuses=[Status("A")])
    declared.move("new", source="A", was=["old"])
    with pytest.raises(ImproperlyConfigured, match="the name of another action"):
        declared.move("old", source="A")
