import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from tests.codegen.build import defer, handler, program, say
from tests.support import publishing
from tests.support.databases import on_sqlite
from tests.system.support import CHECKOUT
from tickets.declaring import registry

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
