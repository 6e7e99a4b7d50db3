from contextlib import ExitStack
from functools import cache

import pytest

from backend.dev.sandbox import Sandbox
from tests.support.databases import connect_to
from tests.support.editor import Editor, log_in, serving
from tests.support.site import Site


@pytest.fixture(scope="module")
def running(tmp_path_factory, migrated):
    """A real `usher dev`, with workers, shared by a file's tests."""
    sandbox = migrated(Sandbox(tmp_path_factory.mktemp("site")))
    with sandbox.run("--no-demo"):
        yield sandbox


@pytest.fixture
def site(running, chromium, django_db_blocker):
    """That server, with this process's ORM on its database."""
    connect_to(f"sqlite:///{running.folder.path}/usher.sqlite3")
    with django_db_blocker.unblock():
        site = Site(running.running.url, chromium)
        yield site
        site.close()
    assert site.problems == []


@pytest.fixture
def editor_for(chromium, database):
    """Gives a user an editor, served by this process.

    Chromium comes first, since under its event loop Django keeps another connection.
    """
    with ExitStack() as stack:
        # It starts at the first call, so that a test can change settings before that.
        address = cache(lambda: stack.enter_context(serving()))

        def make(user):
            size = {"width": 1440, "height": 860}
            context = chromium.new_context(base_url=address(), viewport=size)
            stack.callback(context.close)
            log_in(context, address(), user)
            return Editor(context.new_page(), address())

        yield make
