"""Fixtures for the programs that tests need. Each pytest process starts its own, on first use.

The servers are shared, so a test that stops one makes its own: `with installed(Redis) as redis`.
"""

import os

import pytest

from tests.support.servers import NotInstalled, Postgres, Prosody, Redis, find_program


def installed(find, *args, **kwargs):
    """Call `find`. If its program is missing, skip the test, or in CI fail it."""
    try:
        return find(*args, **kwargs)
    except NotInstalled as missing:
        if os.environ.get("CI") == "true":
            pytest.fail(f"{missing}, and CI may skip nothing", pytrace=False)
        pytest.skip(str(missing))


@pytest.fixture(scope="session")
def postgres():
    with installed(Postgres) as server:
        yield server


@pytest.fixture(scope="session")
def redis_server():
    with installed(Redis) as server:
        yield server


@pytest.fixture(scope="session")
def prosody():
    with installed(Prosody) as server:
        yield server


@pytest.fixture
def chromium():
    """A Playwright browser.

    It lasts for one test: while Playwright is up, this thread has a running asyncio loop, under
    which `asyncio.run` and Django's ORM refuse to work.
    """
    from playwright.sync_api import sync_playwright  # Here, as `.ci/short` does not install it.

    # The build that has no window starts in under half the time.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    program = installed(find_program, *names)
    with sync_playwright() as playwright, pytest.MonkeyPatch.context() as patch:
        # That loop only runs inside Playwright's own calls, so the test may use the ORM.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser
        browser.close()
