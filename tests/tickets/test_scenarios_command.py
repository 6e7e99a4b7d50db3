import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from codegen.annex import extend_annex
from tests.codegen.build import block, calc, compare, defer, get, handler, if_, program, put, say
from tests.codegen.long import entered_plus
from tests.codegen.test_mistakes import BREAK, change, until, while_
from tests.codegen.test_never_runs import chain
from tests.support import publishing
from tests.support.databases import on_sqlite
from tests.system.support import CHECKOUT
from tickets.declaring import registry
from tickets.operations import install
from tickets.publishing import versions
from tickets.publishing.sources import Shipped

DECLINED = CHECKOUT / "blocks/workspaces/open_service_request_declined.json"
RETURN, CLOSE = "return-declined-to-booked", "close-declined"
NEVER_CLOSES = handler(defer(60), queue="service_request:DONE")


def scenarios(*arguments):
    call_command("scenarios", *map(str, arguments), stdout=(out := StringIO()))
    return out.getvalue()


def test_the_declined_handler_has_exactly_eight():
    found = json.loads(scenarios(DECLINED, "--json"))
    refused = (RETURN, "refused")
    assert found["cuts"] == []
    assert sorted(
        ([(step["action"], step["result"]) for step in each["steps"]], each["ending"])
        for each in found["scenarios"]
    ) == sorted(
        [
            ([(RETURN, "ok")], "moved"),
            ([(RETURN, "stale")], "stale"),
            ([(RETURN, "error")], "processing_error"),
            ([refused], "deferred"),
            ([refused, (CLOSE, "ok")], "moved"),
            ([refused, (CLOSE, "stale")], "stale"),
            ([refused, (CLOSE, "refused")], "processing_error"),
            ([refused, (CLOSE, "error")], "processing_error"),
        ]
    )
    assert f"1. {RETURN} succeeds: it moves to BOOKED" in scenarios(DECLINED)


def test_shipping_reaches_all_thirteen_outcomes():
    found = json.loads(scenarios("--type=shipping", "--json"))
    declared = {each.outcome for each in registry.contract().type("shipping").actions} - {""}
    assert len(declared) == 13 and not found["cuts"]
    assert {each["outcome"] for each in found["scenarios"]} == declared
    for each in found["scenarios"]:
        statuses = [leg["status"] for leg in each["legs"]]
        assert statuses == ["LOOKING_UP", *(leg["target"] for leg in each["legs"][:-1])]


def test_the_shipped_handlers_have_no_warning_that_they_do_not_acknowledge():
    assert "warning" not in scenarios("--check")


def test_a_draft_is_checked_in_place_of_its_queues_handler(tmp_path):
    (draft := tmp_path / "draft.json").write_text(handler(defer(0), queue="service_request:DONE"))
    with pytest.raises(CommandError, match="acknowledges: 1"):
        scenarios(draft, "--check")


@on_sqlite
def test_published_versions_can_be_surveyed_instead(usher):
    publishing.publish(NEVER_CLOSES, name="mine")
    assert "close-done" in scenarios("--type=service_request")
    assert "close-done" not in scenarios("--type=service_request", "--published")


def test_mistakes_get_a_message(tmp_path):
    (plain := tmp_path / "plain.json").write_text(program(say(1)))
    for arguments, words in {
        (): "Name a workspace",
        (plain,): "plain program",
        (tmp_path / "gone.json",): "cannot be read",
        ("--type=shiping",): "Did you mean 'shipping'",
        (DECLINED, "--type=shipping"): "not of shipping",
    }.items():
        with pytest.raises(CommandError, match=words):
            scenarios(*arguments)


def done(tmp_path, *statements, acknowledged=()):
    text = handler(*statements, defer(60), queue="service_request:DONE")
    for check in acknowledged:
        text = extend_annex(
            text, "acknowledged", {"check": check, "about": "DONE it", "reason": "r"}
        )
    (path := tmp_path / "done.json").write_text(text)
    return path


def has_come(seconds):
    return block("usher_is_due", TIME=entered_plus(seconds))


IN_TWOS = put("n", 0), until(compare(get("n"), "EQ", 5), change("n", 2))


@pytest.mark.parametrize(
    ("statements", "check", "words"),
    [
        ([if_((), (say(1),), id="it")], "mistake", "condition socket is empty"),
        ([while_(True, BREAK | {"enabled": False})], "mistake", "no way out"),
        ([if_(False, (say(1, id="it"),))], "never_runs", "never true"),
        ([chain(has_come(60), has_come(120))], "never_runs", "no scenario takes"),
        (IN_TWOS, "mistake", "runs out of steps"),
        ([say(calc(1, "DIVIDE", 0, id="it"))], "block_fails", "always ends in an error"),
        ([if_(has_come(60), (say(calc(1, "DIVIDE", 0, id="it")),))], "block_fails", "can end in"),
    ],
)
def test_the_check_fails_on_a_block_and_only_a_mistake_cannot_be_acknowledged(
    tmp_path, statements, check, words
):
    def findings(*acknowledged):
        path, out = done(tmp_path, *statements, acknowledged=acknowledged), StringIO()
        try:
            call_command("scenarios", str(path), "--check", "--json", stdout=out)
        except CommandError:
            return json.loads(out.getvalue())["findings"]["service_request"]
        return []

    [found] = [each for each in findings() if each["about"] == "DONE it"]
    assert found["check"] == check and words in found["message"]
    assert bool(findings(check)) == (check == "mistake")


@on_sqlite
def test_other_commands_only_warn_of_a_mistake(usher, tmp_path, monkeypatch, capsys):
    path = done(tmp_path, if_((), (say(1),), id="it"))
    warning = f'{path}: warning: block "if" (controls_if, id it): Its condition socket is empty.'
    shipped = Shipped("done", path, tmp_path / "done.py")
    monkeypatch.setattr(install, "shipped_workspaces", lambda: [shipped])
    for command in (["migrate"], ["codegen", str(path)], ["publish", str(path)]):
        call_command(*command)
        assert warning in capsys.readouterr().err
    assert versions.active("service_request:DONE").workspace == path.read_text()
