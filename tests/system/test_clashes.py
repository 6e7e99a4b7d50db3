"""A project's own module with the name of one of Usher's packages is explained."""

import shutil
import sys

import pytest

from tests.system.support import CHECKOUT, USHER, run

WORKER = USHER.with_name("usher-worker")
MANAGE = (sys.executable, "manage.py")
APPS = ["django.contrib.auth", "django.contrib.contenttypes", "rest_framework_api_key", "tickets"]
SETTINGS = f"INSTALLED_APPS = {APPS}"
MANAGE_PY = "from django.core import management\nmanagement.execute_from_command_line()"


@pytest.fixture
def project(sandbox, tmp_path):
    """Runs a command in a project that has these further files."""

    def in_project(files, *command, **variables):
        for name, text in {"manage.py": MANAGE_PY, "mine.py": SETTINGS, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return run(*command, env=sandbox.env | variables, cwd=tmp_path)

    return in_project


@pytest.mark.parametrize(
    ("file", "command", "variables"),
    [
        ("blocks/__init__.py", (*MANAGE, "migrate", "--settings=mine"), {}),
        ("codegen.py", (*MANAGE, "migrate", "--settings=mine"), {}),
        ("backend/settings.py", (*MANAGE, "migrate", "--settings=backend.settings"), {}),
        ("backend/settings/__init__.py", (USHER, "dev"), {}),
        ("backend/__init__.py", (USHER, "migrate"), {}),
        ("backend/live.py", (USHER, "migrate"), {"DJANGO_SETTINGS_MODULE": "backend.live"}),
        ("tickets.py", (USHER, "migrate", "--settings=mine"), {}),
        ("backend.py", (USHER, "migrate"), {"PYTHONPATH": "."}),
        ("tickets/__init__.py", (USHER, "migrate"), {"PYTHONPATH": "."}),
        ("handlers/__init__.py", (WORKER,), {"PYTHONPATH": "."}),
        ("blocks.py", (WORKER,), {"PYTHONPATH": "."}),
        ("handlers/bank.py", (WORKER,), {"USHER_OPERATIONS": "handlers.bank"}),
    ],
)
def test_a_clash_stops_the_command_with_its_path(project, sandbox, file, command, variables):
    done = project({file: ""}, *command, **variables)
    clashing = sandbox.log.with_name(file.partition("/")[0])
    assert done.returncode == 1
    assert f"named `{clashing.stem}`, which clashes with {clashing}." in done.stderr
    assert "Traceback" not in done.stderr
    assert not sandbox.folder.path.exists()


def test_under_manage_py_a_backend_is_the_projects_and_a_hidden_folder_only_warns(project):
    files = {"backend/__init__.py": "", "backend/settings.py": SETTINGS, "handlers/job.py": ""}
    done = project(files | {"blocks/a.html": ""}, *MANAGE, "check", "--settings=backend.settings")
    assert done.returncode == 0, done.stderr
    assert "`handlers`" in done.stderr and done.stderr.count("clashes with") == 1


def test_a_worker_has_no_use_for_the_names_backend_and_tickets(project):
    done = project({"backend.py": "", "tickets.py": ""}, WORKER, "--help", PYTHONPATH=".")
    assert done.returncode == 0, done.stderr


def test_a_worker_loads_the_examples_operations_beside_a_projects_backend(project):
    operations = "backend.examples.upload.operations"
    done = project({"backend/__init__.py": ""}, WORKER, "--help", USHER_OPERATIONS=operations)
    assert done.returncode == 0, done.stderr


def test_another_checkout_of_usher_is_no_clash(project, tmp_path):
    for name in ("backend", "blocks", "handlers"):
        # Other tests' processes may be writing bytecode there.
        shutil.copytree(CHECKOUT / name, tmp_path / name, ignore=lambda *_: ["__pycache__"])
    done = project({}, USHER, "diffsettings")
    assert (done.returncode, done.stderr) == (0, "")


def test_in_a_project_a_bare_command_says_that_it_uses_the_bundled_one(project, sandbox, tmp_path):
    done = project({"loans/apps.py": ""}, USHER, "diffsettings")
    [line] = done.stderr.splitlines()
    assert done.returncode == 0 and "ROOT_URLCONF = 'backend." in done.stdout
    assert "bundled project" in line and "`python manage.py` in place" in line
    below = run(USHER, "diffsettings", env=sandbox.env, cwd=tmp_path / "loans")
    assert "`python ../manage.py` in place" in below.stderr


@pytest.mark.parametrize(
    ("files", "arguments"),
    [
        ({}, ("diffsettings", "--settings=mine")),
        ({}, ("dev", "--help")),
        ({"manage.py": "from backend.cli import main"}, ("diffsettings",)),
    ],
)
def test_it_does_not_say_so_where_manage_py_would_do_no_better(project, files, arguments):
    done = project(files, USHER, *arguments)
    assert (done.returncode, done.stderr) == (0, "")
