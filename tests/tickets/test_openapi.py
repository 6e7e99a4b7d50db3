"""The application API, driven from its own OpenAPI schema, with real rows behind it."""

import re
from urllib.parse import quote, urlencode

import pytest
import schemathesis
from django.contrib.auth.models import User
from django.test import Client
from hypothesis import HealthCheck, Phase, given, seed, settings
from jsonschema import Draft4Validator
from rest_framework.fields import BooleanField
from schemathesis.core import NotSet

from tests.support import awkward
from tests.support.backend import client_for
from tests.support.databases import on_postgres
from tests.support.orders import do
from tickets.engine import create

GENERATED = 3
"""Requests for each operation that keep to the schema, and as many that break it."""
NEAR = 12
"""Requests for each good one that differ from it in one awkward value."""

PRICE = {"amount": "12.50", "currency": "EUR"}
TURN = {"lane": "acme", "priority": 1}
TIMES = {"cron": "* * * * *", "time_zone": "UTC", "child": "service_request"}


class Operation:
    def __init__(self, api, document, method, path):
        self.api, self.method, self.path = api, method, path
        declared = document["paths"][path][method.lower()]
        self.query = {
            each["name"]: each["schema"]
            for each in declared.get("parameters", ())
            if each["in"] == "query"
        }
        content = declared.get("requestBody", {}).get("content", {})
        name = content and content["application/json"]["schema"]["$ref"].rpartition("/")[2]
        self.body = name and document["components"]["schemas"][name]["properties"]
        self.required = name and document["components"]["schemas"][name].get("required", [])

    def check(self, ids, query=None, body=None):
        """Send a request and judge the answer. Returns its status."""
        path = self.path.format(**{name: quote(str(v), safe="") for name, v in ids.items()})
        address = f"{path.removeprefix('/api/v1/')}?{urlencode(query or {}, doseq=True)}"
        with awkward.undone():
            response = self.api.request(self.method, address, body)
        request = (self.method, address, body)
        awkward.assert_clear(response, request)
        if response.status_code < 300:
            for name, values in (query or {}).items():
                if schema := self.query.get(name):
                    values = [str(v) for v in (values if isinstance(values, list) else [values])]
                    single = schema["type"] != "array" and len(values) == 1
                    assert not values or keeps_to(schema, values[0] if single else values), request
            if self.body:
                fields = {} if body is None else body
                assert set(self.required) <= fields.keys() <= self.body.keys(), request
                assert all(keeps_to(self.body[name], fields[name]) for name in fields), request
        return response.status_code


def keeps_to(schema, value):
    """Whether a value is one that the schema allows, or one of the other spellings of such a value
    that docs/api.md lists."""
    kind = schema["type"]
    if value is None:
        return schema.get("nullable", False)
    if kind == "array" and isinstance(value, list):
        return all(keeps_to(schema["items"], each) for each in value)
    if kind == "integer" and re.fullmatch(r"[+-]?[0-9]+(\.0+)?", str(value)):
        value = int(str(value).partition(".")[0])
    elif kind == "boolean" and isinstance(value, str | int | float):
        spelling = value.lower() if isinstance(value, str) else value
        return spelling in BooleanField.TRUE_VALUES | BooleanField.FALSE_VALUES
    elif schema.get("format") == "decimal":
        return bool(re.fullmatch(schema["pattern"], str(value), re.ASCII))
    elif kind == "string" and type(value) in (int, str):
        value = str(value).strip() or str(value)
    return Draft4Validator(schema).is_valid(value)


@pytest.fixture
def document(database):
    return Client().get("/api/schema/?format=json").json()


@pytest.fixture
def operations(document):
    api = client_for(User.objects.create_superuser("root"))
    return {
        (method.upper(), path): Operation(api, document, method.upper(), path)
        for path, methods in document["paths"].items()
        for method in methods
        if path.startswith("/api/v1/")
    }


@pytest.fixture
def good(shop, jobs, purchases, operations):
    """For each operation, requests that succeed: the ids in its path, and its body."""
    service, provider = shop.service.pk, shop.providers[0].pk
    pending, assigned, started = shop.booked(), shop.assigned(), shop.assigned()
    do(pending, "open-offer-round")
    shop.by_provider(started, "start")
    job, by = create(jobs[0], by="test").pk, {"provider": provider}
    order = {"service": service, "client": "c", "description": "d"}
    root = User.objects.get(username="root")
    root.groups.set(purchases.clerk.groups.all())
    free, mine = purchases.new("APPROVED").pk, purchases.new(manager=root).pk
    directory = {"name": "N", "is_active": True}
    posts = {
        "orders/": [(None, order | {"price": "12.50", "currency": "EUR"} | TURN)],
        "orders/{id}/cancel/": [(pending.pk, {"reason": "r"})],
        "orders/{id}/complete/": [(started.pk, by)],
        "orders/{id}/decline/": [(assigned.pk, by)],
        "orders/{id}/pay/": [(pending.pk, {})],
        "orders/{id}/start/": [(assigned.pk, by)],
        "orders/{id}/take/": [(pending.pk, by)],
        "orders/{id}/turn-down/": [(pending.pk, by)],
        "providers/": [(None, directory | {"services": [service]})],
        "services/": [(None, directory)],
        "tasks/hand-over/": [(None, {"person": "manager", "to": "clerk"})],
        "tasks/{id}/actions/{name}/": [(mine, {"arguments": {}, "stay": 1})],
        "tickets/{id}/assign/": [(free, {"user": "clerk", "stay": 1, "revision": 0})],
        "tickets/{id}/claim/": [(purchases.new("APPROVED").pk, {"stay": 1})],
        "tickets/{id}/release/": [(free, {"stay": 1})],
        "tickets/": [
            (None, {"type": "service_request", "key": "k", "inputs": order | {"price": PRICE}}),
            (None, {"type": "schedule", "inputs": TIMES | {"inputs": order | {"price": PRICE}}}),
            (None, {"type": "job", "inputs": {"size": 1}} | TURN),
        ],
        "tickets/{id}/actions/{name}/": [(pending.ticket_id, {"arguments": by, "stay": 2})],
        "tickets/{id}/events/": [(job, {"id": "e", "name": "reply", "payload": {"ok": True}})],
    }
    patches = {
        "orders/{id}/": [(pending.pk, {"on_hold": True, "hold_reason": "r", "client": "c"})],
        "providers/{id}/": [(provider, directory | {"services": [service]})],
        "services/{id}/": [(service, directory)],
    }
    rows = {"orders": pending.pk, "providers": provider, "services": service, "tickets": job}
    rows |= {"reports": "service_request", "tasks": free}
    found = {}
    for method, path in operations:
        route = path.removeprefix("/api/v1/")
        reads = {route: [(rows[route.partition("/")[0]], None)]}
        requests = {"GET": reads, "POST": posts, "PATCH": patches}[method][route]
        name = "approve" if route.startswith("tasks/") else "turn-down"
        found[method, path] = [
            ({"id": pk, "type": pk, "name": name}, body) for pk, body in requests
        ]
    return found


@on_postgres
@pytest.mark.parametrize("mode", schemathesis.GenerationMode, ids=lambda mode: mode.value)
def test_generated_requests_get_clear_answers(document, operations, good, mode):
    schema, statuses = schemathesis.openapi.from_dict(document), set()

    def drive(operation, ids):
        @seed(7)
        @settings(
            max_examples=GENERATED,
            phases=[Phase.generate],
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        )
        @given(schema[operation.path][operation.method].as_strategy(mode))
        def send(case):
            body = None if isinstance(case.body, NotSet | bytes) else case.body
            statuses.add(operation.check(ids, case.query, body))

        send()

    for key, operation in operations.items():
        if operation.query or operation.body:
            drive(operation, good[key][0][0])
    assert 400 in statuses and (mode.is_negative or {200, 201} <= statuses)


def test_nearly_good_requests_get_clear_answers(operations, good):
    for key, operation in operations.items():
        for ids, body in good[key]:
            assert operation.check(ids, body=body) < 300, key
            requests = [
                *((ids, None, each) for each in awkward.near(body or {})),
                *(
                    (ids, {name: value}, body)
                    for name in operation.query
                    for value in (*awkward.TEXTS, ["1", "1"])
                ),
                *(
                    (ids | {name: text}, None, body)
                    for name in re.findall(r"{(\w+)}", operation.path)
                    for text in awkward.TEXTS
                ),
            ]
            for request in awkward.some(requests, NEAR):
                operation.check(*request)
