import json
import os
import re
import signal
import subprocess
from urllib.request import ProxyHandler, build_opener

import pytest

from backend.dev.demos.declined import decline_an_order
from handlers.supervisor import Supervisor
from tests.support.waiting import wait_for
from tests.system.support import ONLY_HINTS, USHER, alive, descendants, usher, wait_until_returned


def test_a_first_start_gives_demo_data_a_login_and_a_line_for_each_pass(sandbox):
    with sandbox.run() as api:
        dev = json.loads(sandbox.folder.dev_json.read_text())
        assert dev.keys() == {"url", "admin", "token", "handler_key", "pids", "people"}
        assert dev["pids"].keys() == {"web", "xmpp", "worker"}
        assert alive(dev["pids"].values()) == set(dev["pids"].values())
        for name in ("dev.json", "secrets.json", "secret_key", "worker.env"):
            assert (sandbox.folder.path / name).stat().st_mode & 0o777 == 0o600

        assert api.request("GET", "orders/1/")["client"] == "demo-new"
        blockly = f"{dev['url']}/static/usher/vendor/blockly/blockly_compressed.js"
        with build_opener(ProxyHandler({})).open(blockly) as response:
            assert b"Blockly" in response.read()

        a_pass = r"service_request:DECLINED ticket \d+: moved.*return-declined-to-booked ok"
        wait_for(lambda: re.search(a_pass, sandbox.log.read_text()))
        wait_for(lambda: dev["admin"]["password"] in sandbox.log.read_text())
        assert f"{dev['url']}/admin/" in sandbox.log.read_text()
    assert not re.search("Traceback|ERROR", sandbox.log.read_text())


def test_a_restart_keeps_the_secrets_and_adds_no_more_demo_data(sandbox):
    def start():
        with sandbox.run("--no-worker") as api:
            dev = sandbox.running
            assert dev.pids.keys() == {"web", "xmpp"}
            secret_key = (sandbox.folder.path / "secret_key").read_text()
            return (dev.admin, dev.token, dev.handler_key, secret_key), api.add_service("x")["id"]

    secrets, last_service = start()
    assert start() == (secrets, last_service + 1)


@pytest.mark.usefixtures("already_migrated")
def test_each_killed_child_is_replaced_and_the_work_goes_on(sandbox):
    sandbox.env |= ONLY_HINTS
    with sandbox.run("--no-demo") as api:
        for name, pid in sandbox.running.pids.items():
            family = {pid} | descendants(pid)
            os.kill(pid, signal.SIGKILL)
            wait_for(lambda name=name, pid=pid: sandbox.running.pids[name] != pid)
            wait_for(lambda family=family: not alive(family))
        wait_until_returned(api, decline_an_order(api))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda each: each.name)
@pytest.mark.usefixtures("already_migrated")
def test_a_stop_signal_ends_every_process_and_exits_0(sandbox, tmp_path, number):
    command = [USHER, "dev", "--port=0", "--no-demo", f"--log={sandbox.log}"]
    with subprocess.Popen(command, env=sandbox.env, cwd=tmp_path) as dev:
        try:
            wait_for(sandbox.folder.read_running, timeout=120)
            family = descendants(dev.pid)
        finally:
            dev.send_signal(number)
    assert dev.returncode == 0
    assert len(family) >= 3
    wait_for(lambda: not alive(family), timeout=5)
    assert not sandbox.folder.dev_json.exists()
    assert "Traceback" not in sandbox.log.read_text()


@pytest.mark.usefixtures("already_migrated")
def test_one_dev_holds_a_folder_until_it_is_killed_and_leaves_no_orphan(sandbox):
    with sandbox.run("--no-demo"):
        second = usher(sandbox, "dev", "--port=0")
        assert second.returncode == 1
        assert (
            f"already running on {sandbox.folder.path}, at {sandbox.running.url}" in second.stderr
        )

        family = descendants(sandbox.process.pid)
        os.kill(sandbox.process.pid, signal.SIGKILL)
        wait_for(lambda: not alive(family))
    with sandbox.folder.occupied():
        assert sandbox.folder.read_running() is None


@pytest.mark.usefixtures("already_migrated")
def test_a_worker_started_by_hand_needs_only_worker_env(sandbox):
    with sandbox.run("--no-demo", "--no-worker") as api, Supervisor() as supervisor:
        script = '. "$0" && exec "$1"'
        worker = ["sh", "-c", script, sandbox.folder.worker_env, f"{USHER}-worker"]
        supervisor.start("worker", worker, {"PATH": os.environ["PATH"]})
        wait_until_returned(api, decline_an_order(api))
