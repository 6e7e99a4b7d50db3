import pytest

from backend.dev.sandbox import Sandbox


@pytest.fixture
def sandbox(tmp_path):
    sandbox = Sandbox(tmp_path)
    yield sandbox
    if sandbox.log.exists():
        print(sandbox.log.read_text())  # Shown when the test fails.


@pytest.fixture
def already_migrated(sandbox, migrated):
    """Spares the test's `usher dev` a migration from nothing."""
    migrated(sandbox)
