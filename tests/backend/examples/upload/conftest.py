import pytest

from backend.examples.upload import operations


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("UPLOAD_FOLDER", str(tmp_path / "uploads"))
    monkeypatch.setenv("USHER_OPERATIONS", operations.__name__)
    return tmp_path / "uploads"
