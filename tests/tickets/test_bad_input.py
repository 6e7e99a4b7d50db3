"""Bad input is refused, and is never a server error or taken for something else.
test_openapi.py drives the application API from its schema."""

import json
import re
from urllib.parse import quote, urlencode

import msgspec
import pytest
from django.contrib import admin
from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse
from django.utils.html import escape

from backend.orders.models import Order
from handlers import wire
from handlers.record import Effects, Progress, Record, Spawn
from tests.support import awkward
from tests.support.backend import client_for
from tests.support.databases import on_postgres, on_sqlite
from tests.support.leases import Lease
from tests.support.orders import DECLINED_QUEUE, do, passes_of, status_of
from tickets import BadArguments, Field
from tickets.declaring import arguments
from tickets.engine import create
from tickets.publishing import versions
from tickets.simulation import replay

NEAR = 8
ARABIC_ONE = "\u0661"


@pytest.fixture
def root(database):
    client = Client()
    client.force_login(User.objects.create_superuser("root"))
    return client


@on_sqlite
def test_a_body_is_never_guessed_at(shop, api):
    good = {"service": shop.service.pk, "client": "c", "price": "12.50", "currency": "EUR"}
    for name, values in {
        "service": [True, "0_1", ARABIC_ONE, " 1", 1.9],
        "price": ["1_0", ARABIC_ONE, True, " 1"],
        "client": [1.10],
    }.items():
        for value in values:
            assert list(api.post("orders/", good | {name: value}).json()["fields"]) == [name]
    for services in ([True], [ARABIC_ONE], {"1": 1}, [2**64]):
        assert api.post("providers/", {"name": "N", "services": services}).status_code == 400
    assert not Order.objects.exists()


@on_sqlite
def test_other_spellings_with_one_meaning_are_read(shop, api):
    for service, price in (("1", 12.5), (1.0, "1.25E+1"), ("1.0", "12.5")):
        body = {"service": service, "client": 42, "price": price, "currency": "EUR"}
        order = api.post("orders/", body).json()
        assert (order["service"], order["client"], order["price"]) == (1, "42", "12.50")
    assert len(api.get("orders/?paid=0&limit=9999&cursor=").json()["results"]) == 3
    assert api.post("providers/", {"name": "N", "services": ["1.0"]}).json()["services"] == [1]


@on_sqlite
def test_a_providers_id_is_whole_in_every_action(shop, api):
    order = shop.booked()
    do(order, "open-offer-round")
    for action in ("take", "turn-down"):
        for provider in (1.9, 10**30, 1e30):
            body = {"arguments": {"provider": provider}}
            answer = api.post(f"tickets/{order.ticket_id}/actions/{action}/", body)
            assert (answer.status_code, answer.json()["code"]) == (400, "bad_arguments")
    do(order, "take", provider=1.0)
    assert status_of(order) == "ASSIGNED"


@on_sqlite
def test_a_query_is_never_cut_or_guessed_at(shop, api):
    shop.booked(), shop.assigned(), shop.declined()
    listed = api.get("tickets/?status=BOOKED&status=DECLINED").json()["results"]
    assert [row["status"] for row in listed] == ["DECLINED", "BOOKED"]
    for address in (
        *("orders/?client=", "orders/?paid=", "orders/?status=", "orders/?client=a&client=b"),
        *("orders/?service=0_1", f"orders/?service={ARABIC_ONE}", "tickets/?type=a&type=b"),
        *("tickets/?status=", "tickets/?diagnosis=", "services/?limit=", "services/?limit=0"),
        *("services/?limit=1&limit=2", "tickets/1/history/?limit=1.5", "orders/?cursor=!!!"),
        "orders/?" + "status=DONE&" * 2000,
    ):
        assert api.get(address).status_code == 400, address[:50]
    for address in (f"orders/{ARABIC_ONE}/", f"tickets/{ARABIC_ONE}/"):
        assert api.get(address).status_code == 404


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("number", -(10**400)),
        ("number", float("nan")),
        ("list", [{"a": [10**400]}]),
        ("json", {"a\0": 1}),
        ("text", "\ud800"),
        ("datetime", "2031-01-01T00:00:00+23:00"),
        ("json", json.loads("[" * 200 + "]" * 200)),
        *(("money", {"amount": a, "currency": "EUR"}) for a in ("1_0", "1e400", ARABIC_ONE, True)),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_an_argument_that_would_fail_later_is_refused(kind, value):
    with pytest.raises(BadArguments):
        arguments.parse([Field("x", kind)], {"x": value})


@on_sqlite
def test_a_payload_may_hold_nul_but_no_number_beyond_a_float(jobs, api):
    events = f"tickets/{create(jobs[0], by='test').pk}/events/"
    for extra, status in (([10**400], 400), (["\0", 10**300], 202)):
        body = {"id": "e", "name": "reply", "payload": {"undeclared": extra}}
        assert api.post(events, body).status_code == status


def test_the_handler_api_answers_nearly_good_requests_clearly(jobs):
    job, client = jobs
    pk = create(job, by="test").pk
    claim = Lease(client, "job:WORKING").claim
    [ticket] = claim.tickets
    effects = Effects(
        memory={"n": 1}, progress=Progress(40, "Half"), spawns=[Spawn("job", "k", {"size": 1})]
    )
    record = Record("processing_error", due_at=claim.now, error_code="c", error="e", block="b")
    report = wire.Report(pk, ticket.stay, ticket.seed, ticket.context, record, "trace")
    shared = (claim.queue, claim.lease, claim.version, claim.now, claim.settings, "worker", "d")
    for route, good in {
        "schedule/": wire.ScheduleRequest("worker", [claim.queue]),
        "claims/": wire.ClaimRequest(claim.queue),
        "actions/": wire.Actions(claim.lease, [wire.ActionRequest(pk, "again", {}, effects, "t")]),
        "reports/": wire.Reports(*shared, [report]),
        f"tickets/{pk}/actions/note/": {"lease": claim.lease, "stay": 1, "arguments": {}},
    }.items():
        assert_bodies_are_answered(client.post, route, msgspec.to_builtins(good))
    for odd in (2**63, "9" * 5000):
        for address in (f"versions/{odd}/", f"tickets/{odd}/context/"):
            assert client.get(address).status_code == 404
        assert client.post(f"tickets/{odd}/actions/note/").status_code == 404


def test_nearly_good_requests_for_turns_are_answered_clearly(handler_api):
    line = wire.line_name("service", "warehouse")
    wanted = wire.TurnWanted(line, "call", 1, 1, wire.Limits(1, 2, 1))
    turns = wire.Turns("shipping:SHIPPING", "l", [wanted, wire.CallEnded(line, "call", True, 1)])
    assert_bodies_are_answered(handler_api.post, "turns/", msgspec.to_builtins(turns))


def test_the_examples_answer_nearly_good_requests_clearly(database):
    api = client_for(User.objects.create_superuser("root"))
    for route, good in {
        "accounts/bounces/": {"id": "b", "email": "a@example.com"},
        "throughput/schedules/": {"key": "k", "cron": "* * * * *", "time_zone": "UTC"},
    }.items():
        assert_bodies_are_answered(api.post, f"http://testserver/examples/{route}", good)


@on_postgres
def test_the_editor_answers_nearly_good_requests_clearly(shop, worker, root):
    order = shop.declined()
    worker.drain()
    row, text = passes_of(order)[0], versions.active(DECLINED_QUEUE).workspace
    draft = {"workspace": text.replace("return_to_booked", "other")}
    editor = f"/editor/handlers/{DECLINED_QUEUE}/"

    def post(route, body):
        return root.post(route, json.dumps(body), "application/json")

    for route, good in {
        f"{editor}save/": draft | {"revision": 0, "base": 1, "tab": "t"},
        f"{editor}check/": draft,
        f"{editor}publish/": draft | {"active": 1, "note": "n"},
        f"/editor/passes/{row.pk}/pin/": {"name": "n"},
    }.items():
        assert_bodies_are_answered(post, route, good)
    for address in ("versions/{}/", "passes/{}/", "passes/{}/path/", "handlers/{}/draft/"):
        for odd in (2**63, "%00"):
            assert root.get(f"/editor/{address.format(odd)}").status_code == 404
    assert root.get(f"{editor}tickets/{2**63}/").status_code in (400, 404)
    state = msgspec.to_builtins(replay.begin(DECLINED_QUEUE)) | {
        "since": "2031-01-01T00:00:00+23:00"
    }
    assert post(f"{editor}replay/", draft | {"state": state}).status_code == 400


def assert_bodies_are_answered(post, route, good):
    for body in (good, *awkward.some(awkward.near(good), NEAR)):
        with awkward.undone():
            response = post(route, body)
        awkward.assert_clear(response, (route, body))
        assert body is not good or response.status_code < 300, response.content


def odd_admin_addresses():
    lookups = ("", "__exact", "__in", "__gte", "__regex", "__year", "__isnull", "__id__exact")
    reverse("admin:index")  # Loading the URLs registers further pages.
    for model in admin.site._registry:
        opts = model._meta
        listing = reverse(f"admin:{opts.app_label}_{opts.model_name}_changelist")
        fields = [field.name for field in (*opts.fields, *opts.many_to_many)]
        own = ("q", "o", "p", "all", "_to_field", "status", "lane", "age", "_changelist_filters")
        for text in (*awkward.TEXTS, "0", "1", "2.3", "4.-5.6"):
            for name in (*own, *(field + lookup for field in fields for lookup in lookups)):
                yield f"{listing}?{urlencode({name: text})}"
            for name in fields:
                yield f"{listing}add/?{urlencode({name: text})}"
            for name in ("before", "_to_field", "_changelist_filters"):
                yield f"{listing}1/change/?{urlencode({name: text})}"
            for page in ("change", "history", "delete", "password"):
                yield f"{listing}{quote(text)}/{page}/"


def test_no_address_in_the_admin_is_a_server_error(shop, root):
    shop.declined()
    for address in awkward.some(odd_admin_addresses(), 5 * NEAR):
        assert root.get(address).status_code < 500, address[:200]


def test_the_admin_says_why_it_refuses(root):
    too_long = "A search is up to 400 characters, none of them NUL."
    for address, reason in {
        f"orders/order/?q={'a' * 401}": too_long,
        f"orders/order/csv/?q={'a' * 401}": too_long,
        f"auth/group/?q={'a' * 401}": too_long,
        "orders/order/?o=2": "The list cannot be put in that order.",
        "orders/order/?status=BOOKED&status=DONE": "A filter takes one value.",
        "orders/provider/add/?services=x": "That is not an id.",
    }.items():
        answer = root.get(f"/admin/{address}")
        assert (answer.status_code, answer.text) == (400, reason)
        assert answer["Content-Type"].startswith("text/plain")


def test_the_admin_refuses_what_it_would_misread(shop, root):
    shop.booked()
    complete = "autocomplete/?app_label=orders&model_name=provider&field_name=services&term="
    for address in (
        *("tickets/ticket/?trouble=%00", "tickets/ticket/?type__regex=(", "tickets/ticket/?o=2"),
        *("tickets/ticket/?parent__id__exact=0_1", "tickets/incident/?closed_at__year=99999"),
        *("orders/order/?status=BOOKED&status=DONE", "orders/service/?name__regex=("),
        *(f"orders/service/?id__in={2**64}", "orders/provider/add/?services=x", f"{complete}%00"),
        "auth/user/?date_joined__gte=0001-01-01T00:00:00%2B23:00",
        "auth/group/?q=" + "a+" * 2000,
    ):
        assert root.get(f"/admin/{address}").status_code == 400, address[:100]
    for address in ("orders/order/0_5F1", f"orders/service/{ARABIC_ONE}", "tickets/queue/%00"):
        assert root.get(f"/admin/{address}/change/").url == "/admin/"
    for services in ("x", 2**64):
        form = {"name": "N", "services": services}
        assert root.post("/admin/orders/provider/add/", form).status_code == 400
    for address in (
        *("orders/service/?is_active__exact=1&o=-1", "tickets/incident/?closed_at__isempty=1"),
        *(f"tickets/version/?queue__name__exact={DECLINED_QUEUE}", f"{complete}Plu"),
        *("tickets/handlerkey/add/?expiry_date=x", "orders/service/1/change/?_to_field="),
    ):
        assert root.get(f"/admin/{address}").status_code == 200, address


@on_sqlite
def test_a_form_refuses_json_that_cannot_be_stored_and_keeps_what_was_typed(root):
    for typed in ("[" * 3000, "[NaN]", '["\\u0000"]'):
        page = root.post("/admin/tickets/schedule/add/", {"inputs": typed})
        assert escape(typed) in page.text and re.search("It (nests|has a) ", page.text)
