import os
import subprocess
import sys
from io import StringIO
from pathlib import Path

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command

from tests.codegen.build import calc, handler, program, say

MANAGE = Path(__file__).parents[2] / "manage.py"


def codegen(*arguments):
    out = StringIO()
    call_command("codegen", *arguments, stdout=out, stderr=StringIO())
    return out.getvalue()


@pytest.fixture
def app(tmp_path, monkeypatch):
    config = apps.get_app_config("tickets")
    for name in ("workspaces", "generated"):
        monkeypatch.setattr(config, f"usher_{name}", tmp_path / name, raising=False)
    (tmp_path / "workspaces").mkdir()
    (tmp_path / "workspaces/mine.json").write_text(handler(queue="service_request:DONE"))
    # So that --write cannot touch the checkout.
    monkeypatch.setattr(
        "tickets.publishing.sources.apps", type("Apps", (), {"get_app_configs": lambda: [config]})
    )
    return tmp_path


def test_the_committed_python_is_what_the_workspaces_give():
    assert "up to date" in codegen("--check")


def test_check_fails_on_a_missing_changed_or_orphaned_file_until_it_is_written(app):
    mine = app / "generated/mine.py"
    for spoil, message in [
        (lambda: None, "is missing"),
        (lambda: mine.write_bytes(mine.read_bytes() + b"\n"), "differs"),
        (lambda: (app / "workspaces/mine.json").unlink(), "has no workspace"),
    ]:
        spoil()
        with pytest.raises(CommandError, match=rf"mine\.py {message}"):
            codegen("--check")
        codegen("--write")
        codegen("--check")


def test_write_leaves_other_peoples_files_alone(app):
    codegen("--write")
    (app / "generated/client.py").write_text("by_another_tool = True\n")
    codegen("--write")
    assert (app / "generated/client.py").exists()
    assert codegen(app / "workspaces/mine.json") == (app / "generated/mine.py").read_text()


def test_a_missing_file_is_a_message(tmp_path):
    with pytest.raises(CommandError, match=r"nope\.json: The file cannot be read"):
        codegen(tmp_path / "nope.json")


def test_run_prints_only_the_output_and_needs_no_data_folder(tmp_path):
    (tmp_path / "w.json").write_text(program(say("né"), say(calc(1, "DIVIDE", 0, id="x"))))
    env = {"PATH": os.environ["PATH"], "LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    done = subprocess.run(
        [sys.executable, MANAGE, "run", "w.json"], cwd=tmp_path, env=env, capture_output=True
    )
    assert (done.returncode, done.stdout) == (1, "né\n".encode())
    assert done.stderr.endswith(b'"arithmetic" (math_arithmetic, id x): It divides by zero.\n')
    assert b"Traceback" not in done.stderr
    assert os.listdir(tmp_path) == ["w.json"]
