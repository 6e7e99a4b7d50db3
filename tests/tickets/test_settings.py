"""However a setting changes, the tickets whose handlers read it look again."""

from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from handlers.record import Record
from tests.codegen import build
from tests.support.backend import client_with_key, member_of
from tests.support.databases import on_sqlite
from tests.support.leases import Lease
from tests.support.own_types import install_own_types
from tests.support.publishing import publish
from tickets import Call, Setting, Status, TicketType
from tickets.engine import act, create, keys
from tickets.engine import settings as in_force
from tickets.engine.actors import Actor
from tickets.models import SettingChange, Ticket
from tickets.simulation import samples

WAIT, RECHECK = "LOAF_WAIT_SECONDS", "DEFERRED_TICKET_RECHECK_SECONDS"
QUEUE, PAGE = "loaf:RISING", "/admin/tickets/typesettings/loaf/change/"


def declare(name):
    declared = TicketType(
        name,
        statuses=[Status("RISING", handled=True), Status("BAKING", handled=True)],
        settings=[Setting(WAIT, 3600, "How long it rises.")],
    )
    declared.move("bake", source="RISING", target="BAKING")
    install_own_types()
    wait = build.block("usher_setting", {"NAME": WAIT})
    publish(build.handler(build.defer(wait), queue=f"{name}:RISING"), name)
    publish(build.handler(build.defer(86400), queue=f"{name}:BAKING"), f"{name}_baking")
    return declared


@pytest.fixture
def loaf(database, clock, own_types):
    return declare("loaf")


@pytest.fixture
def rising(loaf, usher):
    ticket = create(loaf, by="test")
    usher.run()
    return ticket


@pytest.fixture
def claim(loaf):
    _, secret = keys.create_key("baker", queues=[QUEUE])
    return lambda: Lease(client_with_key(secret), QUEUE)


@pytest.fixture
def process(monkeypatch):
    """Makes this process like one that started `later` seconds after it, with another value."""

    @contextmanager
    def become(later, wait):
        with monkeypatch.context() as patch:
            patch.setattr(in_force, "STARTED", in_force.STARTED + later)
            patch.setenv(WAIT, str(wait))
            yield

    return become


def choose(ticket_type, value, name=WAIT):
    seen = in_force.last_changes(ticket_type).get(name, 0)
    in_force.change(ticket_type, name, value, Actor.of("ann"), "To see.", seen=seen)


def waits(usher, ticket):
    return (usher.ticket(ticket).due_at - usher.clock.now).total_seconds()


def wakes(*tickets):
    return [Ticket.objects.get(pk=each.pk).wake_count for each in tickets]


def history():
    return list(SettingChange.objects.order_by("pk").values_list("kind", "old", "new", "actor"))


@on_sqlite
@pytest.mark.parametrize("way", ["desk", "django", "environment", "default"])
def test_a_change_wakes_its_readers_once(loaf, rising, usher, settings, monkeypatch, way):
    baking = create(loaf, by="test")
    act(baking, "bake", by="test")
    usher.run()
    {
        "desk": lambda: choose(loaf, 60),
        "django": lambda: setattr(settings, WAIT, 60),
        "environment": lambda: monkeypatch.setenv(WAIT, "60"),
        "default": lambda: loaf.settings.update({WAIT: Setting(WAIT, 60)}),
    }[way]()
    usher.run()
    usher.run()
    assert (waits(usher, rising), wakes(rising, baking)) == (60, [1, 0])
    assert [change[1:3] for change in history()] == [(3600, 60)]


@on_sqlite
def test_the_desk_comes_before_the_environment_until_it_is_reset(loaf, rising, usher, settings):
    choose(loaf, 60)
    settings.LOAF_WAIT_SECONDS = 600
    usher.run()
    assert (waits(usher, rising), wakes(rising)) == (60, [1])
    choose(loaf, None)
    usher.run()
    assert waits(usher, rising) == 600
    assert history() == [("set", 3600, 60, "ann"), ("reset", 60, 600, "ann")]


def test_passes_actions_and_simulation_agree_and_other_types_keep_theirs(loaf, claim):
    bun, read = declare("bun"), []
    for each in (loaf, bun):
        each.action("look", source="RISING")(lambda subject, call: read.append(call.setting(WAIT)))
    choose(loaf, 60.5)
    for each in (loaf, bun):
        act(create(each, by="test"), "look", by="test")
    assert read == [60.5, 3600]
    assert claim().claim.settings[WAIT] == 60.5
    assert samples.form(QUEUE)["inputs"].settings[WAIT] == 60.5


def test_the_values_travel_with_queries_that_a_claim_and_a_report_send_anyway(loaf, claim):
    choose(loaf, 60)
    create(loaf, by="test")
    with CaptureQueriesContext(connection) as queries:
        claim().defer(60)
    reading = [each["sql"] for each in queries if "tickets_typesettings" in each["sql"]]
    assert ["tickets_queue" in each for each in reading] == [True, True]


@pytest.mark.parametrize("wake_is_lost", [False, True])
def test_a_pass_under_way_with_the_old_value_is_made_again(loaf, usher, claim, wake_is_lost):
    ticket = create(loaf, by="test")
    choose(loaf, 600)
    lease = claim()
    choose(loaf, 60)
    if wake_is_lost:  # As when it lands after the claim has read the values, and before the lease.
        Ticket.objects.update(leased_wake_count=wakes(ticket)[0])
    lease.defer(600)
    assert waits(usher, ticket) == 0


@on_sqlite
def test_the_recheck_time_of_a_type_wakes_it_and_times_its_errors(loaf, rising, usher, claim):
    choose(loaf, 7, RECHECK)
    claim().report(Record("processing_error", error_code="broken"))
    assert waits(usher, rising) == 7


@on_sqlite
def test_in_a_rolling_deploy_every_process_uses_the_newer_value(loaf, rising, usher, process):
    for _ in range(4):
        with process(later=1, wait=6000):
            usher.run()
        latest = create(loaf, by="test")
        usher.run()
        assert waits(usher, latest) == 6000
        usher.clock.advance(minutes=4)
    assert wakes(rising) == [1]
    assert history() == [("deployed", 3600, 6000, "")]


@on_sqlite
def test_after_a_deploy_is_called_off_the_older_value_returns(loaf, rising, usher, process):
    with process(later=1, wait=6000):
        usher.run()
    usher.run()
    usher.clock.advance(seconds=(in_force.CONTEST + timedelta(seconds=1)).total_seconds())
    usher.run()
    assert (waits(usher, rising), wakes(rising)) == (3600, [2])


def post(client, **fields):
    form = {"name": WAIT, "seen": 0, "operation": "set", "value": "60", "reason": "Too <slow>."}
    return client.post(PAGE, form | fields, follow=True)


@on_sqlite
def test_the_page_changes_a_value_unless_it_is_stale(loaf, client, monkeypatch):
    monkeypatch.setenv(WAIT, "900")
    client.force_login(member_of("Operator"))
    assert PAGE in client.get("/admin/tickets/typesettings/").text
    page = post(client).text
    assert "in place of 900, from the environment" in page
    assert "900 → 60" in page and "Too &lt;slow&gt;." in page
    assert "has been changed since, and is 60 now" in post(client, value="5").text
    assert in_force.values(loaf)[WAIT] == 60
    post(client, operation="reset", seen=SettingChange.objects.get().pk)
    assert in_force.values(loaf)[WAIT] == 900


@on_sqlite
def test_the_page_refuses_bad_input_and_those_who_may_only_look(loaf, client):
    client.force_login(member_of("Operator"))
    wrong = [{"value": each} for each in ("", "soon", "nan", "-1", "1e300")]
    wrong += [{"reason": " "}, {"name": "USHER_BATCH_SIZE"}, {"name": RECHECK, "value": "0"}]
    for fields in [*wrong, {"operation": "reset"}, {"seen": "x"}]:
        assert "Nothing was changed." in post(client, **fields).text, fields
    client.force_login(member_of("Support"))
    assert "Change it" not in client.get(PAGE).text
    assert post(client).status_code == 403
    assert history() == []


def test_a_call_that_a_unit_test_makes_reads_settings_with_no_database(own_types, settings):
    TicketType("bun", statuses=[Status("RISING")], settings=[Setting(WAIT, 3600, "How long.")])
    call = Call(Ticket(type="bun"), {}, "baker", timezone.now(), {})
    assert (call.setting(WAIT), call.user) == (3600, None)
    setattr(settings, WAIT, 60)
    assert call.setting(WAIT) == 60
