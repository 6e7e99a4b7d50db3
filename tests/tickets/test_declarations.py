import pytest
from django.core import checks
from django.core.exceptions import ImproperlyConfigured

from backend.orders.models import Service
from tickets import BadArguments, Field, Http, Operation, Status, TicketError, TicketType
from tickets.declaring import arguments, registry
from tickets.engine import act, create


@pytest.fixture
def declare(own_types):
    statuses = [Status("SHUT"), Status("GONE", final=True)]
    return lambda **options: TicketType("door", statuses=statuses, **options)


def test_the_contract_needs_no_query():
    described = registry.contract().type("service_request")
    assert described.number == 2
    names = {action.name for action in described.handler_actions("DECLINED")}
    assert names == {"return-declined-to-booked", "close-declined"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": "OPEN"}, "not a status"),
        ({"source": "SHUT", "target": "OPEN"}, "not a status"),
        ({"source": "GONE"}, "final"),
    ],
)
def test_a_wrong_action_is_refused_where_it_is_declared(declare, options, message):
    with pytest.raises(ImproperlyConfigured, match=message):
        declare().action("open", **options)


def test_a_subject_with_no_ticket_field_fails_a_check(declare):
    declare(subjects=Service.objects.all())
    assert [error.id for error in checks.run_checks()] == ["tickets.E003"]


@pytest.mark.parametrize("value", ["1h", "nan", "inf", "1,5"])
def test_a_setting_that_is_no_number_fails_a_check(monkeypatch, value):
    monkeypatch.setenv("DEFERRED_TICKET_RECHECK_SECONDS", value)
    [error] = checks.run_checks()
    assert "DEFERRED_TICKET_RECHECK_SECONDS must be a number of seconds" in error.msg


def test_a_type_needs_no_subject_and_an_action_no_target(declare, database):
    door, calls = declare(), []
    knock = door.action("knock", source="SHUT", arguments=[Field("times", "number")])
    knock(lambda subject, call: calls.append((subject, call.arguments, call.actor)))
    ticket = create(door, by="test", key="front")
    assert act(ticket, "knock", by="caller", arguments={"times": 2}) == "SHUT"
    assert calls == [(None, {"times": 2}, "caller")]
    assert ticket.moves.count() == 1
    with pytest.raises(TicketError, match="has the key 'front' already"):
        create(door, by="test", key="front")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        (Field("x", "number"), True),
        (Field("x", "number"), "1"),
        (Field("x", "number"), None),
        (Field("x", "text"), "  "),
        (Field("x", "text"), "a\0"),
        (Field("x", "text", values=("a", "b")), "c"),
        (Field("x", "datetime"), "2030-01-01T00:00:00"),
        (Field("x", "money"), {"amount": "NaN", "currency": "EUR"}),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(field, value):
    with pytest.raises(BadArguments, match=r"^x"):
        arguments.parse([field], {"x": value})


@pytest.mark.parametrize(
    ("http", "said"),
    [
        (Http("shop", "GET", "/orders/{order}"), "{order} in its path, but no argument"),
        (Http("shop", "GET", "/orders?id={id}"), "{id} in its query"),
        (Http("shop", "GET", "/{id}?v=1", ((409, "gone"),)), "'gone', which is not among"),
    ],
)
def test_a_call_that_could_never_work_stops_the_start(declare, http, said):
    declare(operations=[Operation("ask", http, arguments=(Field("id"),))])
    [error] = [each for each in checks.run_checks() if each.id == "tickets.E005"]
    assert said in error.msg
