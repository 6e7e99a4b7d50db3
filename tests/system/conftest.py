import pytest

from backend.dev.sandbox import Sandbox


@pytest.fixture(autouse=True)
def cache_bytecode(monkeypatch):
    """Or else each of the many processes here compiles Django afresh."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


@pytest.fixture
def sandbox(tmp_path):
    sandbox = Sandbox(tmp_path)
    yield sandbox
    if sandbox.log.exists():
        print(sandbox.log.read_text())  # Shown when the test fails.
