import re
import socket
import sys

import pytest

from tests.system.support import CHECKOUT, run, usher


def assert_explained(done, *words):
    assert done.returncode != 0
    assert "Traceback" not in done.stderr
    for word in words:
        assert word in done.stderr


@pytest.mark.parametrize("arguments", [["--help"], ["dev", "--help"], ["codegen", "--check"]])
def test_a_command_that_needs_no_database_creates_nothing(sandbox, tmp_path, arguments):
    done = usher(sandbox, *arguments)
    assert (done.returncode, done.stderr) == (0, "")
    assert list(tmp_path.iterdir()) == []


def test_manage_py_is_the_same_command_and_honours_other_settings(sandbox, tmp_path):
    (tmp_path / "mine.py").write_text("from backend.settings import *\nMINE = 42\n")
    assert "MINE = 42" in usher(sandbox, "diffsettings", "--settings=mine").stdout
    sandbox.env["DJANGO_SETTINGS_MODULE"] = "mine"
    ours = usher(sandbox, "diffsettings")
    manage = run(
        sys.executable, CHECKOUT / "manage.py", "diffsettings", env=sandbox.env, cwd=tmp_path
    )
    assert "MINE = 42" in ours.stdout
    assert re.sub("0x[0-9a-f]+", "", manage.stdout) == re.sub("0x[0-9a-f]+", "", ours.stdout)


@pytest.mark.parametrize(
    ("variables", "advice"),
    [
        ({}, "Run `usher dev` or `usher migrate` first"),
        ({"DATABASE_URL": "sqlite:///empty.sqlite3"}, "Run `usher migrate`"),
        ({"DATABASE_URL": "localhost"}, "DATABASE_URL must look like"),
        ({"DATABASE_URL": "postgres://me:hunter2/x@localhost/db"}, "Percent-encode"),
        ({"DJANGO_SETTINGS_MODULE": "nowhere"}, "DJANGO_SETTINGS_MODULE is 'nowhere'"),
    ],
)
def test_a_wrong_setup_gets_advice_and_no_traceback(sandbox, variables, advice):
    done = usher(
        sandbox, "keys", "create", "--name=x", "--queue=service_request:DECLINED", **variables
    )
    assert_explained(done, advice)
    assert "hunter2" not in done.stderr


def test_an_unreachable_database_is_named_without_its_password(sandbox):
    with socket.socket() as refuses_connections:
        refuses_connections.bind(("127.0.0.1", 0))
        url = f"postgres://me:hunter2@127.0.0.1:{refuses_connections.getsockname()[1]}/shop"
        done = usher(sandbox, "dev", "--port=0", DATABASE_URL=url)
    assert_explained(done, "Cannot use the database shop", "refused")
    assert "hunter2" not in done.stderr


def test_a_port_in_use_is_refused(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert_explained(usher(sandbox, "dev", f"--port={port}"), f"port {port}", "in use")


@pytest.mark.usefixtures("already_migrated")
def test_dev_gives_up_on_a_worker_that_has_a_wrong_setting(sandbox):
    done = usher(sandbox, "dev", "--port=0", INTERVAL_TIME_BD_REQ="soon")
    assert_explained(done, "INTERVAL_TIME_BD_REQ", "worker process did not start")
