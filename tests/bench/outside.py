"""The other system: `python -m tests.bench.outside PORT`. It answers every POST at once, and keeps
it for the checks, which are made when the clock has stopped."""

import base64
import os
import secrets
import sys
from contextlib import contextmanager
from typing import NamedTuple

import requests
from aiohttp import web

from handlers.supervisor import Supervisor
from tests.support.servers import HOST, free_port, is_listening
from tests.support.waiting import wait_for

SERVICE, DESTINATION = "bank", "shop"
OPERATIONS = ("reserve", "capture")
SERVICE_URL = "USHER_SERVICE_BANK_URL"
WEBHOOK_URL, WEBHOOK_SECRET = "USHER_DESTINATION_SHOP_URL", "USHER_DESTINATION_SHOP_SECRET"

session = requests.Session()
session.trust_env = False  # Or it would look for proxies and passwords at each request.


class Request(NamedTuple):
    path: str
    headers: dict
    body: str


def environment(port):
    url = f"http://{HOST}:{port}"
    secret = base64.b64encode(secrets.token_bytes(32)).decode()
    return {SERVICE_URL: url, WEBHOOK_URL: f"{url}/webhook", WEBHOOK_SECRET: f"whsec_{secret}"}


def signing_key():
    return base64.b64decode(os.environ[WEBHOOK_SECRET].removeprefix("whsec_"))


@contextmanager
def running():
    """Processes that start meanwhile find its address in their environment."""
    port = free_port()
    os.environ |= environment(port)
    with Supervisor() as supervisor:
        supervisor.start("outside", [sys.executable, "-m", __name__, str(port)])
        wait_for(lambda: is_listening(port), timeout=60)
        yield


def received():
    """The requests since it was last asked, in the order of their arrival."""
    answer = session.delete(f"{os.environ[SERVICE_URL]}/requests", timeout=60)
    return [Request(*each) for each in answer.json()]


def serve(port):
    log = []

    async def answer(request):
        log.append((request.match_info["path"], request.headers, await request.read()))
        return web.Response(body=b'{"receipt":"r-1"}', content_type="application/json")

    async def hand_out(request):
        taken = [(path, {n.lower(): v for n, v in h.items()}, b.decode()) for path, h, b in log]
        log.clear()
        return web.json_response(taken)

    app = web.Application()
    app.add_routes([web.delete("/requests", hand_out), web.post("/{path}", answer)])
    web.run_app(app, host=HOST, port=port, access_log=None, print=None)


if __name__ == "__main__":
    serve(int(sys.argv[1]))
