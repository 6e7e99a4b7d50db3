"""Usher as somebody installs it, far from this checkout. These tests reach the registries."""

import os
import shutil
import sys
import tomllib
import zipfile

import pytest

from backend.dev.demos import MODULES
from backend.dev.sandbox import Sandbox
from tests.support.servers import find_program
from tests.support.services import installed
from tests.system.existing_project import bring_existing_rows
from tests.system.own_project import follow_the_manual
from tests.system.support import CHECKOUT, run

# A first run downloads every dependency.
pytestmark = pytest.mark.timeout(600)

GENERATED = "handlers/generated/open_service_request_declined.py"
VENDOR = "tickets/static/usher/vendor/blockly"


class Machine:
    """A folder with a git repository of the working tree in it, and an empty environment."""

    def __init__(self, path):
        self.path, self.repository, self.venv = path, path / "repository", path / "venv"
        self.uv, git = installed(find_program, "uv"), installed(find_program, "git")
        self.env = {k: v for k, v in Sandbox(path).env.items() if not k.startswith("GIT_")}
        self.env |= {"VIRTUAL_ENV": str(self.venv), "GIT_CONFIG_GLOBAL": os.devnull}

        self.repository.mkdir()
        in_copy = [git, f"--git-dir={self.repository / '.git'}"]
        self.check(git, "init", self.repository)
        self.check(*in_copy, f"--work-tree={CHECKOUT}", "add", "--all", cwd=CHECKOUT)
        author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
        self.check(git, *author, "commit", "--message=Snapshot", cwd=self.repository)
        self.check(git, "checkout", ".", cwd=self.repository)

    def check(self, *command, cwd=None):
        done = run(*command, env=self.env, cwd=cwd or self.path)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def install(self, requirement):
        """At the tested versions, so that a new release elsewhere cannot fail this test."""
        project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
        pins = self.path / "pins.txt"
        pins.write_text("\n".join(project["tool"]["uv"]["constraint-dependencies"]))
        self.check(self.uv, "venv", f"--python={sys.executable}", self.venv)
        self.check(self.uv, "pip", "install", f"--constraints={pins}", requirement)
        (site_packages,) = self.venv.glob("lib/*/site-packages")
        return site_packages

    def assert_demo_passes(self):
        # A module of the user's, with a name like ours, must not be imported in its place.
        for name in ("backend", "blocks", "handlers", "tickets"):
            (self.path / f"{name}.py").write_text("raise SystemExit('shadowed')")
        scratch = self.path / "scratch"
        scratch.mkdir()
        self.env |= {"TMPDIR": str(scratch), "DATABASE_URL": f"sqlite:///{scratch}/mine.sqlite3"}
        output = self.check(self.venv / "bin/usher", "demo")
        for line in (
            "DECLINED -> BOOKED",
            "=> deferred",
            "DECLINED -> CLOSED",
            "=> processing_error",
        ):
            assert line in output
        assert list(scratch.iterdir()) == []
        assert not (self.path / "data").exists()


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    yield machine
    shutil.rmtree(machine.venv, ignore_errors=True)


def test_a_wheel_runs_the_demo_and_serves_a_project_that_follows_the_manual(machine):
    machine.check(machine.uv, "build", "--out-dir=dist", machine.repository)
    (wheel,) = machine.path.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as files:
        assert {f"{VENDOR}/LICENSE", f"{VENDOR}/media/sprites.svg"} <= set(files.namelist())
        packages = {name.partition("/")[0] for name in files.namelist() if name.endswith(".py")}
        assert {f"{package}/py.typed" for package in packages} <= set(files.namelist())
        assert b"sourceMappingURL" not in files.read(f"{VENDOR}/blockly_compressed.js")
    site_packages = machine.install(f"{wheel}[test]")
    machine.assert_demo_passes()
    follow_the_manual(machine, site_packages)
    bring_existing_rows(machine)


def test_the_demo_passes_from_a_git_url_and_one_changed_byte_fails_the_check(machine):
    site_packages = machine.install(f"usher @ git+{machine.repository.as_uri()}")
    assert (site_packages / VENDOR / "blockly_compressed.js").exists()
    machine.assert_demo_passes()
    # With no extras, so the stand-ins can count on Usher's own dependencies alone.
    load = "from backend.dev import demos; print(*(n for n in demos.MODULES if demos.load(n)))"
    assert machine.check(machine.venv / "bin/python", "-P", "-c", load).split() == list(MODULES)

    check = (machine.venv / "bin/usher", "codegen", "--check")
    machine.check(*check)
    generated = site_packages / GENERATED
    python = generated.read_bytes()
    generated.unlink()  # It may be a hard link into uv's cache.
    generated.write_bytes(python[:-1] + b"\r")
    done = run(*check, env=machine.env, cwd=machine.path)
    assert done.returncode == 1
    assert generated.name in done.stderr
