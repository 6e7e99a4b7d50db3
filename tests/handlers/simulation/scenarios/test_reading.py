"""What people read of scenarios is short, tells them apart, and is true."""

from codegen import compile_workspace
from codegen.convert import convert
from handlers.simulation import wording
from handlers.simulation.scenarios.search import explore
from tests.codegen import long
from tests.codegen.build import attempt, compare, defer, get, if_, require, say
from tests.codegen.long import end, on_failure, outside
from tests.handlers.simulation.scenarios.test_search import STATE, explored
from tickets.declaring import registry
from tickets.publishing import sources
from tickets.simulation.setting_values import SettingValues


def shipped(queue):
    return explore(compile_workspace(sources.shipped()[queue].text, registry.contract()))


def test_the_business_paths_lead_and_are_named_by_what_decides_them():
    found = shipped("shipping:AWAITING_PAYMENT")
    assert [(each.title, each.size) for each in found.outline] == [
        ("", 23),
        ("When an outside call is retried", 6),
        ("When a required action is refused", 20),
        ("When an action is stale or fails", 40),
    ]
    assert [found.scenarios[n].label for n in found.outline[0].groups[0].scenarios] == [
        f'answer look-up.state (key {n}) is "paid"; mark-paid succeeds' for n in (1, 2, 3)
    ]


def test_each_shipped_scenario_has_a_whole_name_of_its_own_and_one_place():
    for queue in sources.shipped():
        found = shipped(queue)
        names = {each.name for each in found.scenarios}
        assert len(names) == len(found.scenarios), queue
        assert not any(name.startswith("…") for name in names)
        places = [n for each in found.outline for group in each.groups for n in group.scenarios]
        assert sorted(places) == list(range(len(names)))


def test_a_handled_refusal_and_an_error_of_the_blocks_are_not_folded():
    found = explored(attempt("finish"), outside("look"), defer(1))
    assert [each.summary for each in found.outline[0].groups] == [
        "moves to DONE, with the outcome sold",
        "is deferred by 1 s",
        "ends in an error",
    ]
    assert found.scenarios[1].label == "finish is refused (unpaid or paused); look answers"


def test_values_that_are_ruled_out_are_named_together():
    tests = (if_(compare(STATE, "EQ", each), defer(1)) for each in ("new", "paid"))
    labels = [each.label for each in explored(*tests, defer(2)).scenarios]
    assert labels == ['state is "new"', 'state is "paid"', 'state is not "new" or "paid"']


def test_the_ways_of_a_task_say_what_they_do_to_it():
    found = shipped("expense:WITH_MANAGER")
    assert len({each.label for each in found.scenarios}) == 16
    assert found.scenarios[9].name == (
        'claim.manager is not ""; the assignee\'s username is "" → assigns the task to '
        'claim.manager, offers the task to "Directors", reminds: '
        "it waits for people until the escalation"
    )


def test_the_block_is_empty_keeps_its_words_and_its_pins():
    found = explored(if_(long.block("text_isEmpty", VALUE=STATE), defer(1)), defer(2)).scenarios
    assert [each.label for each in found] == ["state is not empty", "state is empty"]
    assert found[0].given[0].about == {"true": {"len": {"field": "state"}}}


def test_only_a_lone_scenario_is_called_always():
    assert explored(defer(1)).scenarios[0].label == "always"
    on_cancel = long.block("usher_on_cancel", DO=defer(2))
    assert explored(defer(1), beside=[on_cancel]).scenarios[0].label == "no cancel has arrived"


def test_values_are_claimed_only_where_every_way_has_read_them():
    found = shipped("shipping:AWAITING_PAYMENT")
    possible = {found.scenarios[row.scenarios[0]].target: row.possible for row in found.endings}
    assert possible["FAILED"] == {} and possible["PAID"] == {"look-up.state": ["paid"]}

    wait = long.wait_for("refused", key=get("i"))
    looped = explored(
        long.count("i", 1, 2, say(1, id="before"), wait, say(2, id="after")), defer(1)
    )
    assert "before" not in looped.possible and "refused.why" in looped.possible["after"]


def test_an_idempotency_key_is_told_with_the_blocks_own_part():
    plain = explored(outside("ship"), defer(1))
    keyed = explored(outside("ship", key=2), outside("look", key=2), defer(1))
    assert [
        wording.limits_in_words(each).split("; ")[-1] for each in plain.calls + keyed.calls
    ] == [
        "its idempotency key is made of the stay alone",
        "its idempotency key is made of the stay and the block's key (2)",
        "no idempotency key",
    ]


def test_where_trouble_goes_counts_handled_refusals_and_a_call_inside_on_failure():
    ship = outside("ship", error=(attempt("finish"), defer(3)))
    first, second = explored(
        ship, defer(1), beside=[on_failure(outside("look"), end("sold"))]
    ).calls
    assert first.on_error.endswith("; or is deferred by 3 s")
    assert second.on_failure.startswith("not handled")


def test_a_story_marks_the_effects_that_are_never_committed():
    found = explored(long.remember("a", 1), require("touch"), long.remember("b", 1), end("sold"))
    marked = {
        each.steps[-1].result: ["not committed" in line for line in wording.story_in_words(each)]
        for each in found.scenarios
        if len(each.steps) == 2
    }
    assert not any(marked["ok"])
    assert marked["stale"] == marked["refused"] == [False, False, True, False]


def test_a_settings_value_follows_its_name_but_not_in_an_authors_text():
    for value, words in ((7200, "2 hours"), (86400, "1 day"), (90, "90 s"), (0.5, "0.5 s")):
        said = SettingValues(long.SALE, {"RETRY_SECONDS": value}).within(
            'RETRY_SECONDS, "RETRY_SECONDS", MY_RETRY_SECONDS'
        )
        assert said == f'RETRY_SECONDS [{words}], "RETRY_SECONDS", MY_RETRY_SECONDS'


def test_items_parts_and_methods_read_as_they_are_typed():
    python = """
QUEUE = "sale:OPEN"
async def handle(ticket):
    if ticket.field("ticket.key").upper().split("-")[0][:2] == "EU":
        await ticket.require("finish")
    ticket.defer(5)
"""
    first = explore(convert(python, long.CONTRACT).compiled).scenarios[0]
    assert first.story[0].words == 'ticket.key.upper().split("-")[0][:2] is "EU"'
