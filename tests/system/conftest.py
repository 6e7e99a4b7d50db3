import pytest

from backend.dev.sandbox import Sandbox


@pytest.fixture
def sandbox(tmp_path):
    sandbox = Sandbox(tmp_path)
    yield sandbox
    if sandbox.log.exists():
        print(sandbox.log.read_text())  # Shown when the test fails.
