"""Sandboxes for tests that need a running `usher dev`, and are not about its first start."""

import shutil

import pytest

from backend.dev.sandbox import Sandbox
from tests.system.support import usher


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    """Gives a sandbox the data folder that `usher migrate` leaves, without the examples."""
    template = Sandbox(tmp_path_factory.mktemp("migrated"))
    done = usher(template, "migrate")
    assert done.returncode == 0, done.stderr

    def fill(sandbox):
        shutil.copytree(template.folder.path, sandbox.folder.path)
        return sandbox

    return fill
