import asyncio
import gzip
import threading
from email.utils import formatdate

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from msgspec.structs import replace

from blocks.contract import Field, Http, Operation
from handlers import wire
from handlers.outside.calls import Allowance, Caller, idempotency_key
from handlers.outside.gates import MAX_CALLS, Window
from tests.handlers.outside.support import KEY, NoLimits, call, calls
from tests.support import servers
from tests.support.servers import free_port

SHIP = Operation(
    "ship",
    Http("warehouse", "POST", "/v1/orders/{id}/shipments", ((409, "not_shippable"),)),
    errors=("not_shippable",),
    key="ticket",
)
LOOK_UP = Operation(
    "look-up",
    Http("warehouse", "GET", "/v1/orders/{id}"),
    result=(
        Field("state", values=("paid", "shipped")),
        Field("total", "money", optional=True),
        Field("buyer.name", optional=True),
        Field("more", "json", optional=True),
    ),
)


def test_a_post_has_its_path_body_key_and_the_workers_credentials(service, monkeypatch):
    monkeypatch.setenv("USHER_SERVICE_WAREHOUSE_URL", f" {service.url}/api/?tenant=a%26b ")
    monkeypatch.setenv("USHER_SERVICE_WAREHOUSE_TOKEN", "hush")
    monkeypatch.setenv("USHER_SERVICE_WAREHOUSE_HEADERS", '{"X-Shop": "1"}')
    assert call(SHIP, {"id": "é 7@a:b", "by": "air", "note": None}, key=KEY).result == "ok"
    [request] = service.requests
    assert request.path == "/api/v1/orders/%C3%A9%207%40a%3Ab/shipments?tenant=a%26b"
    assert request.json == {"by": "air"}
    expected = {"idempotency-key": KEY, "authorization": "Bearer hush", "x-shop": "1"}
    assert expected.items() <= request.headers.items()


def test_a_get_has_a_query_and_gives_only_the_declared_result(service, monkeypatch):
    monkeypatch.setenv("USHER_SERVICE_WAREHOUSE_URL", service.url.replace("//", "//me:p%40ss@"))
    total = {"amount": "12.50", "currency": "EUR"}
    answer = {"state": "paid", "total": total, "card": "4242", "buyer": {"name": "A", "pin": 1}}
    service.answer = lambda request: (200, answer, {})
    reply = call(LOOK_UP, {"id": 7.0, "q": "a&b=#c", "full": True, "tag": [1, 2]})
    assert reply.value == {"state": "paid", "total": total, "buyer": {"name": "A"}}
    [request] = service.requests
    assert request.path == "/v1/orders/7?q=a%26b%3D%23c&full=true&tag=1&tag=2"
    assert request.headers["authorization"] == "Basic bWU6cEBzcw=="
    assert "idempotency-key" not in request.headers


def test_no_value_leaves_its_segment(service):
    values = ["..", ".", "", " ", ".. ", "a/b", "a\\b", "%2e%2e", "a?b", "a#b", "..;", "a\r\nb"]
    values += ["\uff0e\uff0e", "a\uff0fb", "\ud800", "x" * 501, None, ["a"], {"a": 1}]
    replies = calls(SHIP, [{"id": value} for value in values])
    assert {(reply.code, reply.permanent) for reply in replies} == {("bad_arguments", True)}
    assert service.requests == []


def test_a_redirect_is_not_followed(service):
    service.answer = lambda request: (307, b"", {"Location": f"{service.url}/elsewhere"})
    reply = call(SHIP, {"id": 1})
    assert (reply.code, reply.permanent, len(service.requests)) == ("http_307", True, 1)


def test_a_status_is_a_declared_error_or_worth_a_retry_or_neither(service):
    service.answer = lambda request: request.json["status"]
    statuses = [400, 401, 404, 408, 409, 425, 429, 500, 501, 502, 503]
    replies = calls(SHIP, [{"id": 1, "status": status} for status in statuses])
    assert [r.code for r in replies if r.result == "error"] == ["not_shippable"]
    retried = [r.code for r in replies if r.result == "failed" and not r.permanent]
    assert retried == [f"http_{status}" for status in (408, 425, 429, 500, 502, 503)]


def test_retry_after_is_seconds_or_a_date_on_the_servers_clock(service):
    cases = [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": formatdate(1090, usegmt=True), "Date": formatdate(1000, usegmt=True)}, 90),
        ({"Retry-After": formatdate(1000, usegmt=True)}, 0),
        ({"Retry-After": "9" * 400}, 86400),
        ({"Retry-After": "-1"}, None),
        ({"Retry-After": "soon"}, None),
    ]
    service.answer = lambda request: (429, b"", cases[request.json["case"]][0])
    replies = calls(SHIP, [{"id": 1, "case": index} for index in range(len(cases))])
    assert [reply.retry_after for reply in replies] == [seconds for _, seconds in cases]


def test_an_answer_that_is_not_the_declared_one_is_refused_and_not_quoted(service):
    answers = [
        (b"<p>hush</p>", {}, "not JSON"),
        (b"[" * 100_000, {}, "not JSON"),
        (["hush"], {}, "not a JSON object"),
        ({}, {}, "has no state"),
        ({"state": "hush"}, {}, "none of paid, shipped"),
        ({"state": "paid", "total": "hush"}, {}, "not of type money"),
        ({"state": "paid", "more": "x" * 20_000}, {}, "16,384 bytes"),
        (gzip.compress(b" " * 2**24), {"Content-Encoding": "gzip"}, "longer than"),
    ]
    service.answer = lambda request: (200, *answers[int(request.path.rpartition("/")[2])][:2])
    replies = calls(LOOK_UP, [{"id": index} for index in range(len(answers))])
    for reply, (_, _, said) in zip(replies, answers, strict=True):
        assert (reply.code, reply.permanent) == ("bad_answer", True)
        assert said in reply.detail
        assert "hush" not in reply.detail


@pytest.mark.parametrize(
    ("suffix", "value"),
    [
        ("URL", ""),
        ("URL", "hush:8000"),
        ("URL", "http://me:hush@127.0.0.1:port"),
        ("TOKEN", "hush\nhush"),
        ("HEADERS", "X-Key: hush"),
        ("HEADERS", '{"X-Key": "hush\\r\\nX: y"}'),
    ],
)
def test_a_wrong_variable_is_named_and_not_quoted(service, monkeypatch, suffix, value):
    monkeypatch.setenv(f"USHER_SERVICE_WAREHOUSE_{suffix}", value)
    reply = call(SHIP, {"id": 1})
    assert (reply.code, reply.permanent) == ("not_configured", False)
    assert f"USHER_SERVICE_WAREHOUSE_{suffix}" in reply.detail
    assert "hush" not in reply.detail


def test_a_service_that_is_down_is_retried_and_its_address_is_not_shown(monkeypatch):
    monkeypatch.setenv("USHER_SERVICE_WAREHOUSE_URL", f"http://127.0.0.1:{free_port()}/hush")
    reply = call(SHIP, {"id": 1})
    assert (reply.code, reply.permanent) == ("unreachable", False)
    assert reply.detail == "No answer came (Connection refused)."


def test_a_call_ends_within_its_lease(service):
    service.answer = service.hang
    assert call(replace(SHIP, timeout=3600), {"id": 1}, lease=1).code == "timeout"


@pytest.mark.parametrize(
    ("timeout", "gone", "made"),
    [(10, 45, True), (10, 51, False), (10, 61, False), (3600, 20, True), (3600, 31, False)],
)
def test_a_call_is_not_begun_with_too_little_of_its_lease_left(service, timeout, gone, made):
    reply = call(replace(SHIP, timeout=timeout), {"id": 1}, lease=60, gone=gone)
    assert (len(service.requests), reply.postponed) == (made, not made)


def test_those_in_line_behind_a_service_that_hangs_fail_only_if_they_were_tried(service):
    service.answer = service.hang
    replies = calls(replace(SHIP, timeout=3600), [{"id": 1}] * 100, lease=2)
    assert [reply.code for reply in replies] == ["timeout"] * MAX_CALLS + ["postponed"] * 68
    assert (len(service.requests), sum(reply.postponed for reply in replies)) == (MAX_CALLS, 68)


@pytest.mark.parametrize(("timeout", "last"), [(10, 50), (40, 20), (3600, 6)])
def test_a_call_that_has_waited_needs_its_whole_timeout_or_nearly_all_the_lease(timeout, last):
    assert Window(0, 60).last_start(timeout, at_best=False) == last


def test_those_in_line_behind_a_busy_service_get_their_turn(service):
    together = threading.Barrier(MAX_CALLS)
    seen = set()

    def answer(request):
        together.wait(30)
        seen.add(len(service.requests))
        together.wait(30)
        return 200

    service.answer = answer
    replies = calls(replace(SHIP, timeout=60), [{"id": 1}] * 2 * MAX_CALLS)
    assert {reply.result for reply in replies} == {"ok"}
    assert seen == {MAX_CALLS, 2 * MAX_CALLS}


def test_a_key_changes_with_just_what_it_is_made_from():
    def key(installation="a", ticket=1, stay=1, part="", **declared):
        leased = wire.Leased(ticket, stay, 0, {})
        return idempotency_key(installation, leased, replace(SHIP, **declared), part)

    assert key() == key(stay=2) == "ec387d86-17a4-4443-b72d-c361f5e7416d"
    others = [key("b"), key(ticket=2), key(part="1"), key(name="other"), key(key="stay")]
    assert len({key(), *others, key(key="stay", stay=2)}) == 7
    assert key(key=None) is None


@pytest.mark.parametrize(("one_loop", "connections"), [(True, 1), (False, 2)])
def test_a_workers_batches_share_connections(monkeypatch, one_loop, connections):
    monkeypatch.setattr("handlers.outside.http.KEEP_ALIVE_SECONDS", 60)
    operation, peers = Operation("ask", Http("warehouse", "POST", "/")), []

    async def answer(request):
        peers.append(request.transport)
        return web.Response()

    async def two_batches():
        caller, ticket = Caller(one_loop=one_loop), wire.Leased(7, 1, 0, {})
        start = asyncio.get_running_loop().time()
        allowance = Allowance(Window(start, start + 60), NoLimits())
        async with RawTestServer(answer, host=servers.HOST) as server:
            monkeypatch.setenv("USHER_SERVICE_WAREHOUSE_URL", str(server.make_url("/")))
            for _ in range(2):
                async with caller.in_use():
                    assert (
                        await caller.call(operation, {}, None, ticket, allowance)
                    ).result == "ok"
            await caller._client.close()

    asyncio.run(two_batches())
    assert len(set(peers)) == connections
