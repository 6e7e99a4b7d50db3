import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from handlers import wire
from handlers.worker.api import HandlerApi
from handlers.worker.http import HttpTransport

ACTIONS = wire.Actions("lease", [wire.ActionRequest(1, "go"), wire.ActionRequest(2, "go")])


def act_against(respond):
    """The answers, and how many requests the server saw."""
    requests = []

    async def handle(request):
        requests.append(request)
        return respond(request)

    async def act():
        async with RawTestServer(handle) as server:
            transport = HttpTransport(str(server.make_url("/")), "hush")
            answers = await HandlerApi(transport).act(ACTIONS)
            await transport.close()
            return answers

    return asyncio.run(act()), len(requests)


@pytest.mark.parametrize(
    ("status", "body", "result", "code"),
    [
        (200, b'{"answers": [{"result": "ok"}, {"result": "ok", "new": 1}]}', "ok", ""),
        (200, b'{"answers": [{"result": "ok"}]}', "error", "bad_answer"),
        (200, b"<html>Please log in</html>", "error", "bad_answer"),
        (200, b'{"answers": [{"result": "ok", "code": "\xff"}]}', "error", "bad_answer"),
        (307, b"", "error", "bad_answer"),
        (401, b'{"code": "key_expired", "detail": ""}', "error", "auth"),
        (403, b'{"code": "missing_capability", "detail": ""}', "error", "missing_capability"),
        (404, b"Not Found", "error", "bad_answer"),
        (404, b'{"code": "stale", "detail": ""}', "stale", ""),
        (500, b'{"code": "stale", "detail": ""}', "error", "stale"),
        (502, b"Bad Gateway", "error", "transport"),
    ],
)
def test_only_our_own_answers_count(status, body, result, code):
    answers, requests = act_against(
        lambda request: web.Response(status=status, body=body, headers={"Location": "/elsewhere"})
    )
    assert [(answer.result, answer.code) for answer in answers] == [(result, code)] * 2
    assert requests == 1


def test_an_answer_from_the_future_fails_only_its_own_ticket():
    body = b'{"answers": [{"result": "queued"}, {"result": "ok"}]}'
    (first, second), _ = act_against(lambda request: web.Response(body=body))
    assert (first.result, first.code, second.result) == ("error", "bad_answer", "ok")
    assert "queued" in first.detail and "too old" in first.detail


def test_a_dropped_response_is_an_error_and_is_not_repeated():
    answers, requests = act_against(lambda request: request.transport.abort() or web.Response())
    assert ([answer.code for answer in answers], requests) == (["transport"] * 2, 1)
    assert "hush" not in answers[0].detail
