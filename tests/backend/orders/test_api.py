"""The application API."""

from functools import partial

import pytest

from backend.orders.models import Order
from tests.support.backend import JsonClient, client_for, member_of
from tests.support.databases import on_sqlite
from tests.support.leases import together
from tests.support.orders import do, fresh, status_of


def new_order(shop, **changes):
    body = {"service": shop.service.pk, "client": "c-1", "price": "12.50", "currency": "EUR"}
    return body | changes


def problem(response):
    assert response.json()["detail"]
    return response.status_code, response.json()["code"]


def test_an_order_is_created_taken_declined_and_cancelled_with_its_history(api):
    service = api.post("services/", {"name": "Roofing"}).json()["id"]
    provider = api.post("providers/", {"name": "Tiles Ltd", "services": [service]}).json()["id"]
    body = {"service": service, "client": "c-1", "price": "12.50", "currency": "EUR"}
    created = api.post("orders/", body)
    order = created.json()
    assert (created.status_code, order["status"], order["provider"]) == (201, "BOOKED", None)
    for action, status in (("take", "ASSIGNED"), ("decline", "DECLINED")):
        answer = api.post(f"orders/{order['id']}/{action}/", {"provider": provider}).json()
        assert (answer["status"], answer["provider"]) == (status, provider)
    assert api.post(f"orders/{order['id']}/cancel/").json()["closed_reason"] == "cancelled"
    history = api.get(f"tickets/{order['ticket']}/history/").json()
    assert history["next"] is None
    assert [(row["from"], row["to"], row["action"]) for row in history["results"]] == [
        (None, "BOOKED", "create"),
        ("BOOKED", "ASSIGNED", "take"),
        ("ASSIGNED", "DECLINED", "decline"),
        ("DECLINED", "CLOSED", "cancel"),
    ]
    assert {row["actor"] for row in history["results"]} == {"user:application"}


def test_an_idempotency_key_makes_one_order_even_in_a_race(shop, api):
    post = partial(api.post, "orders/", **{"Idempotency-Key": "k-1"})
    answers = together(*[partial(post, new_order(shop))] * 4)
    assert {(a.status_code, a.json()["id"]) for a in answers} == {(201, Order.objects.get().pk)}
    shop.set_active(False)
    assert post(new_order(shop, price="12.5")).status_code == 201
    assert problem(post(new_order(shop, price="99"))) == (409, "idempotency_key_reused")


def test_bad_input_names_its_field_and_makes_no_order(shop, api):
    for changes in (
        {"price": "-1"},
        {"price": "1.234"},
        {"price": "NaN"},
        {"price": "1e30"},
        {"currency": "euro"},
        {"client": ""},
        {"client": "a\0b"},
        {"service": 10**30},
        {"service": 1.5},
        {"service": [1]},
        {"status": "CLOSED"},
        {"paid": True},
    ):
        response = api.post("orders/", new_order(shop, **changes))
        assert (problem(response), list(response.json()["fields"])) == (
            (400, "invalid"),
            [*changes],
        )
    assert problem(api.post("orders/", b"{")) == (400, "malformed_json")
    assert problem(api.post("orders/", [])) == (400, "bad_request")
    shop.set_active(False)
    assert problem(api.post("orders/", new_order(shop))) == (409, "service_unavailable")
    assert not Order.objects.exists()


@on_sqlite
def test_credentials_and_rights_are_told_apart(shop):
    order, support = shop.booked(), client_for(member_of("Support"))
    for client in (JsonClient(None), JsonClient("Token wrong")):
        assert client.get(f"orders/{order.pk}/").status_code == 401
    assert problem(client_for(member_of()).get("orders/")) == (403, "missing_permission")
    for response in (
        support.post(f"orders/{order.pk}/pay/"),
        support.post("orders/", new_order(shop)),
        support.patch(f"orders/{order.pk}/", {"description": "x"}),
        support.patch(f"services/{shop.service.pk}/", {"is_active": False}),
    ):
        assert problem(response) == (403, "missing_permission")


@on_sqlite
def test_what_is_not_there_is_a_json_404(api):
    assert problem(api.get("orders/999/")) == (404, "not_found")
    assert problem(api.post("orders/999/cancel/")) == (404, "not_found")
    assert problem(api.post("orders")) == (404, "no_such_route")
    assert problem(api.request("DELETE", "orders/1/")) == (405, "method_not_allowed")


@on_sqlite
def test_only_the_hold_and_descriptions_can_be_patched(shop, api):
    order = shop.declined()
    path = f"orders/{order.pk}/"
    for body in ({"status": "CLOSED"}, {"provider": None}, {"price": "1"}, {"paid": True}):
        assert problem(api.patch(path, body | {"description": "x"})) == (400, "invalid")
    assert fresh(order).description == ""
    held = api.patch(path, {"on_hold": True, "hold_reason": "Fraud", "description": "x"}).json()
    assert (held["on_hold"], held["held_by"], held["description"]) == (
        True,
        "user:application",
        "x",
    )
    assert api.patch(path, {"on_hold": False}).json()["hold_reason"] == ""


@on_sqlite
@pytest.mark.parametrize(
    "code",
    ["order_on_hold", "provider_inactive", "service_not_offered", "already_declined"],
)
def test_a_take_is_refused_by_each_of_its_rules(shop, api, code):
    order, provider = shop.declined(), shop.providers[code != "already_declined"]
    do(order, "return-declined-to-booked")
    if code == "order_on_hold":
        do(order, "hold")
    elif code == "provider_inactive":
        api.patch(f"providers/{provider.pk}/", {"is_active": False})
    elif code == "service_not_offered":
        provider.services.clear()
    assert problem(api.post(f"orders/{order.pk}/take/", {"provider": provider.pk})) == (409, code)
    assert status_of(order) == "BOOKED"


@on_sqlite
def test_only_its_provider_in_the_right_status_acts_on_an_order(shop, api):
    order, (mine, other) = shop.assigned(), shop.providers
    for action, provider, code in (
        ("decline", other, "not_the_provider"),
        ("start", other, "not_the_provider"),
        ("complete", mine, "wrong_status"),
        ("take", other, "wrong_status"),
    ):
        response = api.post(f"orders/{order.pk}/{action}/", {"provider": provider.pk})
        assert problem(response) == (409, code)
    assert problem(api.post(f"orders/{order.pk}/decline/", {})) == (400, "invalid")


def test_lists_are_filtered_and_paged(shop, api):
    declined = [shop.declined(client="a").pk for _ in range(3)]
    shop.booked(client="a"), shop.declined(client="b")
    first = api.get("orders/?status=DECLINED&client=a&limit=2").json()
    second = api.get(first["next"]).json()
    assert [row["id"] for row in first["results"] + second["results"]] == declined[::-1]
    assert second["next"] is None
    for query in (
        *("status=LOST", "cursor=zzz", "cursor=cD1hYmM=", "service=x", "client=%00", "statuss=X"),
        *("on_hold=banana", f"provider={10**30}", "created_after=0001-01-01T00:00:00%2B23:00"),
    ):
        assert api.get(f"orders/?{query}").status_code == 400, query
    assert (
        len(api.get("orders/?on_hold=false&status=BOOKED&status=DECLINED").json()["results"]) == 5
    )
    assert api.post(f"orders/{declined[0]}/cancel/?status=DECLINED").status_code == 200


@on_sqlite
def test_a_second_hold_keeps_the_first_and_an_echo_changes_nothing(shop, api):
    order, closed = shop.booked(), shop.booked()
    do(order, "hold", by="user:risk", reason="Fraud")
    for body in ({"on_hold": True}, {"on_hold": True, "hold_reason": "Me too"}):
        held = api.patch(f"orders/{order.pk}/", body).json()
        assert (held["held_by"], held["hold_reason"]) == ("user:risk", "Fraud")
    do(closed, "cancel")
    assert api.patch(f"orders/{closed.pk}/", {"on_hold": False, "client": "x"}).status_code == 200
