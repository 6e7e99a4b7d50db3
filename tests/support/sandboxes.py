"""Sandboxes for tests that need a running `usher dev`, and are not about its first start."""

import shutil
from functools import cache

import pytest

from backend.dev.sandbox import Sandbox
from tests.system.support import usher


@pytest.fixture(scope="session")
def migrated_folder(tmp_path_factory):
    """Gives the data folder that `usher migrate` leaves, with or without the examples."""

    @cache
    def make(*, examples):
        template = Sandbox(tmp_path_factory.mktemp("migrated"))
        done = usher(template, "migrate", USHER_EXAMPLES=str(examples))
        assert done.returncode == 0, done.stderr
        return template.folder.path

    return make


@pytest.fixture(scope="session")
def migrated(migrated_folder):
    """Gives a sandbox a copy of that folder, with the examples if the sandbox has them."""

    def fill(sandbox):
        examples = sandbox.env.get("USHER_EXAMPLES") == "true"
        shutil.copytree(migrated_folder(examples=examples), sandbox.folder.path)
        return sandbox

    return fill
