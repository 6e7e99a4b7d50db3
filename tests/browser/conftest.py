import pytest

from backend.dev.sandbox import Sandbox
from tests.support.databases import connect_to
from tests.support.site import Site


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """A real `usher dev`, with workers, shared by a file's tests."""
    sandbox = Sandbox(tmp_path_factory.mktemp("site"))
    with sandbox.run("--no-demo"):
        yield sandbox


@pytest.fixture
def site(running, chromium, django_db_blocker):
    """That server, with this process's ORM on its database."""
    connect_to(f"sqlite:///{running.folder.path}/usher.sqlite3")
    with django_db_blocker.unblock():
        site = Site(running.running.url, chromium)
        yield site
    assert site.problems == []
