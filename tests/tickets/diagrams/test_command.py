import os
import subprocess
import sys
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from playwright.sync_api import expect

from codegen import compile_workspace
from handlers.simulation.scenarios import search
from tests.codegen import build
from tests.codegen.diagrams.samples import HOSTILE, hostile
from tickets.declaring import registry
from tickets.engine import settings
from tickets.engine.actors import Actor
from tickets.publishing import sources

ROOT = Path(__file__).parents[3]
DECLINED = ROOT / "blocks/workspaces/open_service_request_declined.json"


def diagram(*arguments):
    out = StringIO()
    call_command("diagram", *map(str, arguments), stdout=out)
    return out.getvalue()


@pytest.fixture
def open_page(tmp_path, request):
    """Writes a page and opens it. It must ask for nothing else, and log nothing."""
    path, heard = tmp_path / "page.html", []

    def make(*arguments):
        diagram(*arguments, "--output", path)
        page = request.getfixturevalue("chromium").new_page()  # The search needs no loop running.
        page.on("request", lambda each: heard.append(each.url))
        page.on("console", lambda each: heard.append(each.text))
        page.on("pageerror", lambda each: heard.append(each.message))
        page.goto(path.as_uri())
        return page

    yield make
    assert heard == [path.as_uri()]


def test_it_needs_no_database_and_writes_utf_8_in_any_locale(tmp_path):
    empty = {"USHER_DATA_DIR": str(tmp_path / "none"), "PYTHONIOENCODING": "ascii"}
    environment = {"PATH": os.environ["PATH"], **empty}
    command = [sys.executable, ROOT / "manage.py", "diagram", "--type", "service_request"]
    done = subprocess.run(command, env=environment, capture_output=True, check=True)
    assert "DECLINED → CLOSED" in done.stdout.decode()
    assert not (tmp_path / "none").exists()


def test_the_format_follows_the_option_or_the_output_s_name(tmp_path):
    assert diagram(DECLINED).startswith("<?xml")
    diagram(DECLINED, "--output", tmp_path / "declined.mmd")
    assert (tmp_path / "declined.mmd").read_text() == diagram(DECLINED, "--format", "mermaid")
    assert '-->|"close-declined"|' in diagram("--type", "service_request", "--format", "mermaid")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Name a workspace file"),
        (("missing.json",), "missing.json"),
        ((ROOT / "pyproject.toml",), "pyproject.toml: .*JSON"),
        (("--type", "shiping"), "Did you mean 'shipping'"),
        (("--type", "shipping", "--format", "bpmn"), "BPMN draws one handler"),
        (("--type", "shipping", DECLINED), "which is not of shipping"),
        ((DECLINED, "--published"), "--published needs --type"),
        ((DECLINED, "--output", "no/such/folder.bpmn"), "Cannot write no/such/folder.bpmn"),
    ],
)
def test_a_mistake_gets_a_message(arguments, message):
    with pytest.raises(CommandError, match=message):
        diagram(*arguments)


def test_it_never_writes_over_the_workspace(tmp_path):
    (mine := tmp_path / "mine.json").write_bytes(DECLINED.read_bytes())
    with pytest.raises(CommandError, match="would overwrite"):
        diagram(mine, "--output", mine)
    assert mine.read_bytes() == DECLINED.read_bytes()


def test_published_draws_the_active_version(database, tmp_path):
    text = build.handler(build.defer(4321), queue="service_request:DECLINED")
    (path := tmp_path / "mine.json").write_text(text)
    call_command("publish", str(path), stdout=StringIO(), stderr=StringIO())
    digest = compile_workspace(text, registry.contract()).digest
    active = diagram("--type", "service_request", "--published")
    assert digest in active and "Deferred by 4321 s" in active
    assert digest not in diagram("--type", "service_request")


def test_only_a_published_page_has_the_values_that_were_set_on_the_desk(database):
    name = "SHIPPING_PAYMENT_WAIT_SECONDS"
    settings.change(registry.get("shipping"), name, 7200, Actor.of("test"), "Sooner.", seen=0)
    assert f"{name} is 2 hours." in diagram("--type", "shipping", "--published")
    assert f"{name} is 1 day." in diagram("--type", "shipping")


def test_the_page_lights_journeys_and_scenarios_with_counts_and_values(open_page):
    page = open_page("--type", "shipping")
    statuses, handler = page.locator("#statuses"), page.locator("#handler-AWAITING_PAYMENT")
    expect(statuses.locator("[data-path]").first).to_contain_text("DELIVERED")
    statuses.get_by_role("button", name="OVERDUE → CLOSED").first.click()
    lit = statuses.locator(".status.lit text")
    expect(lit).to_have_text(["LOOKING_UP", "AWAITING_PAYMENT", "OVERDUE", "CLOSED"])

    statuses.locator(".story").get_by_role("link", name="AWAITING_PAYMENT").click()
    expect(handler.locator("figure")).to_be_in_viewport()
    expect(handler.locator(".end.lit title")).to_have_text("Moves to OVERDUE")
    expect(handler.locator(".arrow.lit", has_text="each round")).to_contain_text("\u00d73")
    expect(handler.locator(".story")).to_contain_text("look-up.state is received")

    handler.locator("[data-path][aria-pressed=true]").click()
    expect(handler.locator(".lit")).to_have_count(0)
    remind = handler.get_by_role("row", name="remind times out at 10 s")
    expect(remind).to_contain_text("after SHIPPING_REMIND_RETRY_SECONDS [5 s]")
    expect(remind).to_contain_text("is made of the ticket and the block's key (reminder)")
    expect(page.get_by_role("row", name="SHIPPING_PAYMENT_WAIT_SECONDS 1 day")).to_be_visible()

    expect(handler).to_contain_text("89 scenarios 66 of them folded")
    expect(handler.locator("[data-path]:visible")).to_have_count(23)
    numbers = handler.locator(".choices > li").evaluate_all("rows => rows.map((li) => li.value)")
    assert numbers == list(range(1, 90))
    handler.get_by_role("link", name="89", exact=True).click()
    expect(handler.locator("[data-path][aria-pressed=true]")).to_be_visible()
    expect(handler.locator("[data-path]:visible")).to_have_count(63)
    source = sources.shipped()["shipping:AWAITING_PAYMENT"]
    compiled = compile_workspace(source.text, registry.contract())
    assert handler.locator("pre").text_content() == compiled.python
    expect(page.locator("#sources")).to_contain_text(compiled.digest)


def test_the_page_shows_findings_and_cuts_and_keeps_hostile_text_as_text(
    open_page, tmp_path, monkeypatch
):
    monkeypatch.setattr(search, "MAX_SCENARIOS", 7)
    (path := tmp_path / "odd.json").write_text(hostile("battle:WAITING"))
    page = open_page(path)
    expect(page.locator("aside.cut")).to_contain_text("WAITING: The search was stopped at 7")
    expect(page.locator("#checks .warning").first).to_be_visible()
    handler = page.locator("#handler-WAITING")
    for n, text in enumerate(HOSTILE):
        handler.locator("[data-path]").nth(n).click()
        expect(handler.locator(".story")).to_contain_text(f"Its reason is {text}")
        expect(handler.locator(".script.lit title").first).to_contain_text(text)
    assert page.locator("script").count() == 1 and page.locator("img").count() == 0
