"""The demo can fail. test_installed.py sees it pass."""

import signal
from dataclasses import replace

import pytest
from django.core.management import CommandError, call_command

from backend.dev.demos import DEMOS, declined, story


@pytest.fixture(autouse=True)
def keep_sigterm():
    handler = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, handler)


def test_the_demo_fails_for_each_order_that_ends_as_another_should(monkeypatch, capsys):
    stories = declined.DEMO.stories
    mixed_up = tuple(
        replace(each, begin=other.begin)
        for each, other in zip(stories, stories[-1:] + stories[:-1], strict=True)
    )
    variables = declined.DEMO.variables | {"SERVICE_REQUEST_DECLINED_CLOSE_AFTER_SECONDS": "0"}
    monkeypatch.setitem(DEMOS, "declined", story.Demo("", variables, mixed_up))
    monkeypatch.setattr(story, "PATIENCE_SECONDS", 1)
    with pytest.raises(CommandError, match="3 of the orders did not end as expected"):
        call_command("demo")
    assert capsys.readouterr().out.count("FAILED") == 3
