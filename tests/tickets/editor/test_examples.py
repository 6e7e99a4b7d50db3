"""Pinning passes, and what a broken example stops."""

import json

import msgspec
import pytest
from django.contrib.auth.models import Permission
from django.core.management import CommandError

from codegen import compile_workspace
from codegen.annex import extend_annex
from handlers.simulation.replay.examples import check_examples
from handlers.simulation.replay.pins import read_examples
from tests.codegen import build, long
from tests.support import publishing
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.orders import DECLINED_QUEUE, RETURN
from tests.support.replay import closes_first, declined_orders
from tests.support.sales import SALE_QUEUE, sales
from tests.tickets.editor.conftest import Author, declined
from tests.tickets.editor.test_commands import usher as command
from tickets.declaring import registry
from tickets.models import Draft, Pass
from tickets.publishing import versions
from tickets.publishing.sources import shipped_workspaces
from tickets.simulation import samples

BROKEN = "The example “A declined order is booked again” is broken"


def broken():
    """It closes first, and expects what the shipped handler does."""
    example = {
        "kind": "scenario",
        "name": "A declined order is booked again",
        "given": {RETURN: "ok"},
        "steps": [{"action": RETURN, "result": "ok"}],
        "ending": "moved",
    }
    return extend_annex(closes_first(), "examples", example)


def test_the_order_handlers_expect_nothing_that_a_newcomer_did_not_pin():
    shipped = [each for each in shipped_workspaces() if "service_request" in each.name]
    assert [read_examples(each.path.read_text()) for each in shipped] == [[]] * 4


@on_sqlite
def test_a_broken_example_stops_a_publish_but_no_rollback(publisher, tmp_path):
    preview = publisher.post("preview", workspace=broken(), base=1).json()
    assert preview["blocked"] and BROKEN in json.dumps(preview, ensure_ascii=False)
    refused = publisher.post("publish", workspace=broken(), active=1)
    assert refused.status_code == 400 and BROKEN in refused.json()["detail"]
    (file := tmp_path / "mine.json").write_text(broken())
    with pytest.raises(CommandError, match=BROKEN):
        command("publish", file)
    assert versions.active(DECLINED_QUEUE).number == 1

    publishing.publish(broken(), name="mine")
    without = publisher.post("preview", workspace=closes_first(), base=2).json()
    assert not without["blocked"] and "Changed or removed" in json.dumps(without)

    publishing.publish(closes_first(), name="mine")
    preview = publisher.post("roll-back/preview", number=2).json()
    [examples] = (each for each in preview["sections"] if each["title"] == "Examples")
    assert (preview["blocked"], examples["lines"][0]["tone"]) == (False, "warning")
    assert publisher.post("roll-back", number=2, active=3).status_code == 200


def test_a_broken_example_fails_the_check(monkeypatch):
    text = broken()
    read = "codegen.files.read_workspace"
    monkeypatch.setattr(read, lambda path: text if "declined" in path.name else path.read_text())
    with pytest.raises(CommandError, match=BROKEN):
        command("codegen", "--check")


@on_sqlite
def test_a_real_pass_goes_into_the_draft_of_one_who_may_see_it(shop, usher):
    row = Pass.objects.get(ticket=declined_orders(shop, usher).closed)
    user = member_of("Handler author")
    author = Author(user)
    author.root = f"/editor/passes/{row.pk}/"
    assert author.post("pin", name="Closed late").status_code == 200
    text = Draft.objects.get().workspace
    assert json.loads(text)["blocks"] == json.loads(declined())["blocks"]
    pinned = Author(user).post("examples", workspace=text).json()[-1]
    assert (pinned["name"], pinned["difference"], pinned["last"]) == ("Closed late", "", "close")

    user.groups.get().permissions.remove(Permission.objects.get(codename="view_ticket"))
    assert author.post("pin", name="Again").status_code == 403
    assert Draft.objects.get().workspace == text


@on_sqlite
def test_a_pinned_trial_keeps_no_secret(database):
    workspace = long.handler(long.outside("ship", pin=build.context("input.card")), build.defer(5))
    script = {"replies": {"ship": {"result": "ok", "value": {"token": "tok-77"}}}}
    with sales():
        author = Author(member_of("Handler author"), SALE_QUEUE)
        inputs = msgspec.to_builtins(samples.form(SALE_QUEUE)["inputs"])
        inputs["context"]["input"]["card"] = "4242-4242"
        pin = author.post("pin", workspace=workspace, inputs=inputs, script=script, name="Ships")
        assert "4242-4242" not in pin.text and "tok-77" not in pin.text
        text = extend_annex(workspace, "examples", pin.json())
        assert [
            each.difference for each in check_examples(compile_workspace(text, registry.contract()))
        ] == [""]

        by_card = build.if_(
            build.compare(build.context("input.card"), "EQ", "4242-4242"), build.require("finish")
        )
        refused = author.post(
            "pin", workspace=long.handler(by_card), inputs=inputs, script={}, name="By card"
        )
    assert "it goes another way" in refused.json()["detail"]
