"""`usher dev --examples`, and commands that are run beside `usher dev`."""

import os
import re
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from backend.dev.demos import OF_EXAMPLES
from backend.dev.folder import DataFolder, Shared, installation
from tests.support.waiting import wait_for
from tests.system.support import CHECKOUT, ONLY_HINTS, usher

RESERVING = CHECKOUT / "backend/examples/reservation/workspaces/reservation_reserving.json"


def status_of_page(url):
    try:
        with build_opener(ProxyHandler({})).open(url) as response:
            return response.status
    except HTTPError as error:
        return error.code


def reservations(api):
    return api.results("tickets/?type=reservation")[::-1]


def test_the_examples_run_together_and_their_folder_opens_without_them(sandbox):
    sandbox.env |= ONLY_HINTS | {"RESERVATION_TIMEOUT_SECONDS": "3600"}
    with sandbox.run("--examples") as api:
        assert sandbox.folder.read_kept().sampled == list(OF_EXAMPLES)
        kettles, teapots, _ = (each["id"] for each in reservations(api))
        wait_for(lambda: "CONFIRMED" in api.statuses(kettles))
        wait_for(lambda: "REJECTED" in api.statuses(teapots))
        wait_for(lambda: f"{api.url}/confirm/" in sandbox.log.read_text())
        wait_for(lambda: f"{api.url}/editor/" in sandbox.log.read_text())
        assert status_of_page(f"{api.url}/examples/upload/") != 404

        # It takes the examples from the running dev, or else it would not know this queue.
        done = usher(sandbox, "publish", RESERVING)
        assert "is unchanged" in done.stdout, done.stderr

    with sandbox.run("--no-worker") as api:
        assert len(reservations(api)) == 3
        assert api.see(kettles).statuses == ["RESERVING", "CONFIRMED"]
        assert status_of_page(f"{api.url}/examples/upload/") == 404
    assert not re.search("Traceback|ERROR", sandbox.log.read_text())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    return DataFolder(tmp_path)


DEVS = {"USHER_XMPP_HOST": "127.0.0.1", "USHER_XMPP_TLS": "off", "USHER_BROKER_URL": "dev's"}


@pytest.mark.parametrize(
    ("own", "taken"),
    [
        ({}, DEVS),
        ({"USHER_BROKER_URL": "mine"}, DEVS),
        ({"USHER_XMPP_HOST": "localhost"}, {"USHER_BROKER_URL": "dev's"}),
        ({"DATABASE_URL": "sqlite:////another"}, {}),
        ({"DJANGO_SETTINGS_MODULE": "mysite.settings"}, {}),
    ],
)
def test_a_command_takes_what_it_lacks_from_a_dev_on_its_database(folder, own, taken):
    with folder.occupied():
        folder.write_shared(Shared(installation(), DEVS))
        os.environ.update(own)
        folder.join_running_dev()
    assert {k: v for k, v in os.environ.items() if "PYTEST" not in k} == taken | own


def test_a_command_takes_nothing_from_a_dev_that_was_killed(folder):
    with folder.occupied():
        pass
    folder.write_shared(Shared(installation(), DEVS))
    folder.join_running_dev()
    assert not os.environ.keys() & DEVS.keys()
