"""The calendar's blocks in real passes and in simulations, as the calendar changes."""

from datetime import UTC, datetime

import msgspec
import pytest
from django.test import Client

from codegen import compile_workspace
from codegen.diagrams import flow_graph, to_mermaid
from handlers.simulation import Script
from handlers.simulation.replay.pins import ScenarioExample
from tests.codegen import build, long
from tests.codegen.long import NOW, is_working_time, wait_until, working_after
from tests.support import publishing
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.own_types import install_own_types
from tests.support.replay import replay_command
from tickets import Calendar, Event, Field, Status, TicketType, simulation
from tickets.declaring import registry
from tickets.declaring.types import declarations
from tickets.engine import create, settings
from tickets.models import CalendarEdition, Pass
from tickets.testing.kit import Kit

pytestmark = on_sqlite

QUEUE = "letter:OPEN"
ENTERED = build.context("ticket.status_entered_at")
FINISH = build.require("finish")


def january(day, hour=9):
    """The clock starts on Monday the 7th, at 9."""
    return datetime(2030, 1, day, hour, tzinfo=UTC)


def deploy(*, calendar=True, **options):
    if "letter" in declarations.types:
        declarations.remove("letter")
    options = {"zone": "Europe/Berlin", "hours": {"Mon-Fri": "09:00-17:00"}, **options}
    letter = TicketType(
        "letter",
        statuses=[Status("OPEN", handled=True), Status("DONE", final=True)],
        inputs=[Field("due", "datetime", optional=True)],
        events=[Event("answered")],
        calendars=[Calendar("office", country="DE", **options)] if calendar else [],
        forecast=True,
    )
    letter.move("finish", capability="letter.finish", source="OPEN", target="DONE")
    install_own_types()
    settings.reconcile()


def handler(*blocks):
    return build.handler(*blocks, queue=QUEUE)


def after_days(days):
    return handler(wait_until(working_after(days, "days", ENTERED)), FINISH)


def compiled(workspace):
    return compile_workspace(workspace, registry.contract())


@pytest.fixture
def usher(database, clock, own_types):
    """Its worker serves the queues that exist as it starts."""
    deploy()
    return Kit(clock)


@pytest.fixture
def start(usher):
    def start(workspace):
        publishing.publish(workspace, name="letter")
        ticket = create(registry.get("letter"), by="test")
        usher.run()
        return usher.ticket(ticket)

    return start


def test_a_deploy_that_changes_the_calendar_moves_the_waits(usher, start):
    ticket = start(after_days(2))
    assert ticket.due_at == january(9)
    editions = CalendarEdition.objects.count()
    deploy(help="Only its words are new.")
    usher.run()
    assert Pass.objects.get().count == 1

    deploy(days_off=["2030-01-08"])
    usher.run()
    assert usher.ticket(ticket).due_at == january(10)
    usher.skip(days=5)
    assert usher.ticket(ticket).finished_at == january(10)
    assert CalendarEdition.objects.count() == editions + 1
    assert max(len(row.inputs_json) for row in Pass.objects.all()) < 500

    operator = Client()
    operator.force_login(member_of("Operator"))
    page = operator.get("/admin/tickets/typesettings/letter/change/").text
    assert "(calendar) office" in page and "Its hours or days changed" in page


def test_a_changed_calendar_wakes_no_handler_that_does_not_name_it(usher, start):
    start(handler(build.defer(9999)))
    deploy(days_off=["2030-01-08"])
    usher.run()
    assert Pass.objects.get().count == 1


def test_an_older_web_process_hands_out_the_later_ones_calendar(usher, start, monkeypatch):
    ticket = start(after_days(2))
    with monkeypatch.context() as later:
        later.setattr(settings, "STARTED", settings.STARTED + 1)
        deploy(days_off=["2030-01-08"])
    deploy()
    usher.run()
    assert usher.ticket(ticket).due_at == january(10)


def test_a_handler_waits_for_an_event_and_then_for_the_office_to_open(usher, start):
    opening = build.block("usher_defer_until", TIME=working_after(0, "minutes", NOW))
    ticket = start(
        handler(
            long.wait_for("answered", deadline=working_after(7, "hours", ENTERED)),
            build.if_(is_working_time(NOW), FINISH, opening),
        )
    )
    assert ticket.due_at == january(7, 16)
    usher.skip(days=2)
    assert usher.ticket(ticket).finished_at == january(8, 8)


@pytest.mark.parametrize(
    ("amount", "code"),
    [(1e21, "too_large"), (3000, "too_large"), (long.recall("nothing"), "wrong_type")],
)
def test_a_bad_amount_is_an_error_at_its_block(start, amount, code):
    start(after_days(amount))
    record = Pass.objects.get().record
    assert record.error_code == code and "working time after" in record.error


def test_a_missing_date_stays_missing(start):
    due = build.context("input.due")
    start(handler(build.say([working_after(1, "days", due), is_working_time(due)]), FINISH))
    assert Pass.objects.get().record.log == ["[None, False]"]


@pytest.mark.parametrize("change", [{"days_off": ["01-08", "01-09"]}, {"calendar": False}])
def test_a_recorded_pass_runs_the_same_way_after_a_change(usher, start, change):
    start(after_days(2))
    usher.skip(days=2)
    moved = Pass.objects.get(ending="moved")
    before = simulation.drawn_path(moved)
    deploy(**change)
    assert simulation.drawn_path(moved) == before and len(before["path"]) == 3
    assert simulation.example_of_pass(moved, "On time").decision.ending == "moved"


def test_a_pin_holds_its_calendar_and_needs_no_database(start, django_assert_num_queries):
    start(after_days(2))
    deploy(days_off=["2030-01-08", "2030-01-10"])
    pin = simulation.example_of_pass(Pass.objects.get(), "Waits")
    assert len(msgspec.json.encode(pin)) < 1200
    drafts = [compiled(simulation.with_example(after_days(n), pin)) for n in (2, 3, 1000)]
    with django_assert_num_queries(0):
        same, three, far = (simulation.check_examples(each, apart=False)[0] for each in drafts)
    assert not same.difference
    assert three.accepted.decision.due_at == january(10)
    assert "read the calendar office for 2033" in far.difference


def test_a_pin_of_a_pass_that_looks_far_ahead_holds_the_whole_calendar(start):
    start(after_days(1000))
    pin = simulation.example_of_pass(Pass.objects.get(), "Waits")
    pinned = compiled(simulation.with_example(after_days(1000), pin))
    assert not simulation.check_examples(pinned, apart=False)[0].difference


def test_replay_gives_passes_their_own_calendar(usher, start, tmp_path):
    start(after_days(2))
    usher.skip(days=2)
    replay = replay_command(tmp_path)
    drafts = [after_days(3), handler(wait_until(long.entered_plus(2 * 86400)), FINISH)]
    three, plain = map(replay, drafts)
    assert "would now be deferred" in three and "2 recent passes" in three
    assert "no decision changes" in plain
    deploy(days_off=["2030-01-08", "2030-01-09"])
    assert [replay(each) for each in drafts] == [three, plain]
    deploy(calendar=False)
    assert replay(drafts[1]) == plain


def test_try_it_and_forecasts_have_the_declared_calendar(usher, start):
    ticket = start(after_days(2))
    deploy(days_off=["2030-01-08"])
    inputs = simulation.samples.form(QUEUE)["inputs"]
    assert list(inputs.settings) == ["DEFERRED_TICKET_RECHECK_SECONDS"]
    tried = simulation.try_out(compiled(after_days(2)), inputs, Script())
    assert "due again in 3 days" in tried["summary"]
    assert "until 2030-01-10 09:00" in simulation.forecast.forecast(ticket, by="test").summary


def test_scenarios_and_diagrams_speak_of_working_time(usher):
    def has_come(days):
        return build.block("usher_is_due", TIME=working_after(days, "days", ENTERED))

    workspace = handler(
        build.if_(has_come(4), build.if_(has_come(2), FINISH, build.defer(1))),
        build.if_(is_working_time(NOW), build.defer(2)),
        build.defer(3),
    )
    found = simulation.explore(compiled(workspace), apart=False)
    four = "(4 working days after ticket.status_entered_at in office)"
    assert [each.name for each in found.scenarios if not each.steps] == [
        f"{four} has not come; now is working time in office: it is deferred by 2 s",
        f"{four} has not come; now is not working time in office: it is deferred by 3 s",
    ]
    drawing = to_mermaid(flow_graph(compiled(workspace).analysis))
    assert f"{four[1:-1]} has come?" in drawing and "now is working time in office?" in drawing

    def complaints(draft):
        for each in found.scenarios:
            draft = simulation.with_example(draft, ScenarioExample.of(each, each.name))
        return "".join(
            r.difference for r in simulation.check_examples(compiled(draft), apart=False)
        )

    assert not complaints(workspace)
    assert "4 working hours after" in complaints(workspace.replace('"days"', '"hours"'))


@pytest.mark.parametrize(
    ("amount", "time", "warned"), [(0, NOW, False), (2, NOW, True), (0, long.now_plus(60), True)]
)
def test_a_wait_that_each_wake_puts_off_is_warned_of(usher, amount, time, warned):
    workspace = handler(wait_until(working_after(amount, "days", time)), FINISH)
    assert bool(compiled(workspace).warnings) == warned
