"""Each example's demo passes, and a demo can fail. test_installed.py sees `declined` pass."""

import signal
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from backend.dev.demos import OF_EXAMPLES, declined, story
from tests.support.start_method import starting_by
from tests.system.support import run, usher


@pytest.fixture(autouse=True)
def keep_sigterm():
    handler = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, handler)


@pytest.mark.parametrize("name", OF_EXAMPLES)
def test_the_demo_of_an_example_ends_as_it_should(sandbox, migrated_folder, name):
    """test_dev_examples.py has the examples' first start, on an empty folder."""
    script, folder = Path(__file__).with_name("migrated_demo.py"), migrated_folder(examples=True)
    done = run(sys.executable, "-P", script, folder, name, env=sandbox.env, cwd=sandbox.log.parent)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "  ok: " in done.stdout
    assert done.stderr == ""


def test_the_demo_passes_where_the_pool_spawns(sandbox):
    done = usher(sandbox, "demo", **starting_by("spawn"))
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("  ok: ") == 3
    assert done.stderr == ""


def test_the_demo_fails_for_each_order_that_ends_as_another_should(monkeypatch, capsys):
    stories = declined.DEMO.stories
    mixed_up = tuple(
        replace(each, begin=other.begin)
        for each, other in zip(stories, stories[-1:] + stories[:-1], strict=True)
    )
    variables = declined.DEMO.variables | {"SERVICE_REQUEST_DECLINED_CLOSE_AFTER_SECONDS": "0"}
    demo = replace(declined.DEMO, variables=variables, stories=mixed_up)
    monkeypatch.setattr(declined, "DEMO", demo)
    monkeypatch.setattr(story, "PATIENCE_SECONDS", 1)
    with pytest.raises(CommandError, match="3 of the stories did not end as expected"):
        call_command("demo")
    assert capsys.readouterr().out.count("FAILED") == 3
