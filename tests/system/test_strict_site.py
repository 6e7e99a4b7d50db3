"""Usher in a project whose settings are all unusual. Its user model needs a process of its own."""

import os
import sys

import pytest

from tests.system.support import CHECKOUT, run


def test_no_setting_of_the_projects_leaks_into_usher():
    options = ["-q", "-p", "no:cacheprovider", "--ds=tests.system.strict_site.settings"]
    command = [sys.executable, "-m", "pytest", *options, "tests/system/strict_site/inside.py"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    done = run(*command, env=env, cwd=CHECKOUT)
    assert done.returncode == 0, done.stdout + done.stderr
    if skipped := [line for line in done.stdout.splitlines() if line.startswith("SKIPPED")]:
        pytest.skip(skipped[0])
