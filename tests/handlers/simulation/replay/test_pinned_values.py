"""A pinned scenario notices every value that leaves the pass, and nothing that does not."""

import json

import msgspec
import pytest

from codegen import CompileError, compile_workspace
from codegen.canonical import canonical
from handlers.simulation.replay.examples import check_examples
from handlers.simulation.replay.pins import ScenarioExample, complaints, read_examples
from handlers.simulation.scenarios import search
from handlers.simulation.scenarios.deeds import MAX_DEEDS
from tests.codegen import build, long
from tests.codegen.build import attempt, block, calc, compare, context, defer, get, if_, put, say
from tests.handlers.simulation.replay.test_examples import AS_DATA, SCENARIO
from tests.handlers.simulation.scenarios.test_soundness import CONTRACT

COUNT, OTHER, STATE = context("count"), context("other"), context("state")


def compiled(statements, pins=(), beside=()):
    workspace = json.loads(long.handler(*statements, beside=beside))
    workspace["usher"] = {"examples": msgspec.to_builtins(pins)}
    return compile_workspace(canonical(json.dumps(workspace)), CONTRACT)


def pins_of(statements):
    found = search.explore(compiled(statements)).scenarios
    return [ScenarioExample.of(each, each.name) for each in found]


def broken(before, after, only=slice(None)):
    """What the pins of one handler say of another. Accepting the new results must mend them all."""
    pins = pins_of(before)[only]
    assert not any(each.difference for each in check_examples(compiled(before, pins)))
    results = [each for each in check_examples(compiled(after, pins)) if each.difference]
    accepted = [each.accepted for each in results]
    assert not any(each.difference for each in check_examples(compiled(after, accepted)))
    return [each.difference for each in results]


def each_of(variable, items, *body):
    return block("controls_forEach", build.var(variable), LIST=items, DO=body)


def negated(test):
    return block("logic_negate", BOOL=test)


def guarded(test):
    return [if_(test, defer(1)), defer(2)]


def sent(value):
    return [long.send(item=build.join(value))]


def changed_tags(value):
    return [put("tags", context("tags")), build.append(get("tags"), value), *sent(get("tags"))]


def picked(last):
    item = block("lists_getIndex", {"MODE": "GET", "WHERE": "FROM_START"}, AT=COUNT, VALUE=last)
    return sent(item)


CHANGES = {
    "It is now deferred by 7 s, where the example is deferred by 6 s": lambda n: [defer(n)],
    "by (count * 7) s, where the example is deferred by (count * 6) s": lambda n: [
        defer(calc(COUNT, "MULTIPLY", n))
    ],
    "until (the stay's start + 7 s), where the example waits for refused until (the": lambda n: [
        long.wait_for("refused", deadline=long.entered_plus(n))
    ],
    "no longer ask whether (the stay's start + 6 s) has come": lambda n: [
        long.wait_until(long.entered_plus(n))
    ],
    'It asks for lock with pin "7", not "6"': lambda n: [attempt("lock", pin=str(n))],
    'It calls ship with note "7", not "6"': lambda n: [long.outside("ship", note=str(n))],
    "It calls ship with the key 7, not 6": lambda n: [long.outside("ship", key=n)],
    'It sends reserve with item "7", not "6"': lambda n: [long.send(item=str(n))],
    'It spawns line (key "a") with n 7, not 6': lambda n: [long.spawn("a", n=n)],
    "It spawns line with the key 7, not 6": lambda n: [long.spawn(n)],
    'It remembers "a" with value [1, [7]], not [1, [6]]': lambda n: [long.remember("a", [1, [n]])],
    'It no longer remembers "6" with value 1. It now remembers "7"': lambda n: [
        long.remember(str(n), 1)
    ],
    "with value a long value (#": lambda n: [long.remember("a", [*range(50), n])],
    'the first value "a" with value 7, not 6': lambda n: sent(long.first_value("a", n)),
    "keeps values [7], where": lambda n: [long.once("a", put("x", n)), defer(get("x"))],
    "It shows progress with percent 7, not 6": lambda n: [long.progress(n)],
    "It no longer attaches 6. It now attaches 7": lambda n: [long.attach(n)],
    "It now takes reserved": lambda n: [if_(long.take({6: "refused", 7: "reserved"}[n]), say(1))],
    "It now sends reserve once more": lambda n: [build.repeat(n, long.send())],
    "It does more with count 7, not 6": lambda n: [build.repeat(MAX_DEEDS + n, long.send())],
    "no longer ask whether count is under 6. They ask whether count is under 7.": lambda n: guarded(
        compare(COUNT, "LT", n)
    ),
    "Suppose that count is at most other": lambda n: guarded(
        compare(COUNT, {6: "GTE", 7: "GT"}[n], OTHER)
    ),
    "no longer ask whether count is 1.": lambda n: guarded(
        compare(COUNT, "EQ", 1) if n == 6 else True
    ),
    "It now works on the count from 7": lambda n: [long.count("i", n, COUNT, long.spawn(get("i")))],
    "It now works on append(7)": changed_tags,
    "It now works on [0, 1, 2, 3, 4, 5, 6, 7, 8, 7]": lambda n: picked([*range(9), n]),
}


@pytest.mark.parametrize("words", CHANGES)
def test_a_changed_value_breaks_a_pin_which_says_the_old_and_the_new(words):
    said = broken(CHANGES[words](6), CHANGES[words](7))
    assert any(words in each for each in said), said


@pytest.mark.parametrize("pin", [slice(0, 1), slice(1, 2)])
@pytest.mark.parametrize(("sign", "number"), [("GT", 5), ("LT", 5), ("GTE", 4), ("GTE", 6)])
def test_the_pin_of_either_side_notices_a_changed_condition(pin, sign, number):
    assert broken(guarded(compare(COUNT, "GTE", 5)), guarded(compare(COUNT, sign, number)), pin)


def test_accepting_a_changed_condition_keeps_what_each_pin_is_about():
    pins = pins_of(guarded(compare(COUNT, "GTE", 5)))
    results = check_examples(compiled(guarded(compare(COUNT, "GT", 9)), pins))
    assert [each.accepted.does for each in results] == [each.does for each in pins]


def test_accepting_a_new_branch_narrows_the_pin_and_says_so():
    (pin,) = pins_of([defer(2)])
    (result,) = check_examples(compiled(guarded(context("ready")), [pin]))
    assert result.difference == (
        "Suppose that ready is true. It is now deferred by 1 s, where the example is deferred by"
        " 2 s. Accepting keeps its result for the case that ready is false."
    )
    assert result.accepted.name == "ready is false: it is deferred by 2 s"


def test_an_accepted_pin_is_not_named_for_its_old_ending():
    (result,) = check_examples(compiled([defer(36_000_000)], pins_of([defer(3600)])))
    assert result.name.endswith("3600 s") and result.accepted.name.endswith("36000000 s")


def by_state(*states):
    return [if_(compare(STATE, "EQ", each), defer(len(each))) for each in states]


READY, MANY = context("ready"), compare(COUNT, "GTE", 5)


def both(a, word, b):
    return block("logic_operation", {"OP": word}, A=a, B=b)


def kept(value):
    return [long.remember("a", value)]


@pytest.mark.parametrize("use", [guarded, kept])
@pytest.mark.parametrize("new", [both(MANY, "OR", READY), MANY, READY])
def test_an_and_that_is_changed_or_loses_a_side_breaks_a_pin(use, new):
    assert broken(use(both(READY, "AND", MANY)), use(new))


def test_examples_that_break_alike_share_a_line_that_marks_the_difference():
    old, new = ([long.send(item=item), *guarded(READY)] for item in "ab")
    assert complaints(check_examples(compiled(new, pins_of(old)))) == [
        "The example “ready is true: it is deferred by 1 s” is broken, and 1 more in the same way."
        ' The difference: It sends reserve with item "b", not "a".'
    ]


HARMLESS = {
    "and swapped": (guarded(both(READY, "AND", MANY)), guarded(both(MANY, "AND", READY))),
    "and swapped in a value": (kept(both(READY, "AND", MANY)), kept(both(MANY, "AND", READY))),
    "or swapped in a value": (kept(both(MANY, "OR", READY)), kept(both(READY, "OR", MANY))),
    "mirrored": (guarded(compare(COUNT, "GTE", OTHER)), guarded(compare(OTHER, "LTE", COUNT))),
    "negated": (guarded(compare(COUNT, "GTE", 5)), guarded(negated(compare(COUNT, "LT", 5)))),
    "is true": (guarded(context("ready")), guarded(compare(context("ready"), "EQ", True))),
    "branches swapped": (by_state("new", "paid"), by_state("paid", "new")),
    "same number": ([defer(3600)], [defer(calc(7200, "DIVIDE", 2))]),
    "variable": ([put("a", COUNT), defer(get("a"))], [put("b", COUNT), defer(get("b"))]),
    "comment": ([defer(COUNT)], [put("unused", 1), defer(COUNT, comment="Why")]),
    "log added": ([defer(1)], [if_(context("ready"), say("x")), defer(1)]),
    "log removed": (
        [if_(context("ready"), if_(compare(COUNT, "LT", 1), say(1))), defer(1)],
        [defer(1)],
    ),
    "reason": ([defer(1)], [block("usher_reason", {"REASON": "why"}), defer(1)]),
}


@pytest.mark.parametrize("edit", HARMLESS)
def test_an_edit_that_changes_nothing_breaks_no_pin(edit):
    assert broken(*HARMLESS[edit]) == []


def test_a_loops_variable_may_be_renamed():
    before, after = ([long.count(v, 1, COUNT, long.spawn(get(v)))] for v in "ij")
    assert broken(before, after) == []


def test_a_pin_holds_while_other_branches_change():
    before = guarded(compare(COUNT, "LT", 5))
    after = [if_(compare(COUNT, "GT", 100), defer(9)), before[0], long.send(), defer(3)]
    assert broken(before, after, slice(1)) == []
    with_cancel = compiled(before, pins_of(before), [long.on_cancel(attempt("reject"))])
    assert not any(each.difference for each in check_examples(with_cancel))


@pytest.mark.parametrize("pin", [SCENARIO, AS_DATA])
def test_a_released_pin_covers_no_values_until_it_is_renewed(pin):
    def handler(seconds):
        return [attempt("finish"), if_(context("ready"), defer(seconds)), defer(2)]

    (result,) = check_examples(compiled(handler(1), [pin]))
    assert result.lacks_values and not result.difference
    assert [each.name for each in result.renewed] == ["Unpaid waits", "Unpaid waits (2)"]
    old, first, second = check_examples(compiled(handler(9), [pin, *result.renewed]))
    assert first.difference and not (old.difference or second.difference or first.lacks_values)


def test_the_stored_form():
    """Later releases must read this, and find that it holds."""
    does = [
        {"kind": "call", "about": "ship", "key": 1, "values": {"note": {"field": "name"}}},
        {"kind": "remember", "about": "n", "values": {"value": {"list": [1, "a"]}}},
        {"kind": "send", "about": "reserve"},
        {"kind": "wait", "about": "refused"},
    ]
    given = [
        {"kind": "call", "answer": "ok", "about": "ship", "key": 1},
        {"kind": "event", "answer": "absent", "about": "refused"},
    ]
    pin = SCENARIO | {"given": given, "steps": [], "ending": "waiting", "does": does}
    call = long.outside("ship", key=1, note=context("name"))
    blocks = [call, long.remember("n", [1, "a"]), long.send(), long.wait_for("refused")]
    (result,) = check_examples(compiled(blocks, [pin]))
    assert not result.difference
    assert result.expected.endswith(
        'It calls ship (key 1) with note name. It remembers "n" with value [1, "a"].'
        " It sends reserve. It waits for refused."
    )


@pytest.mark.parametrize(
    ("pin", "message"),
    [
        (SCENARIO | {"does": []}, '"given" must be a list'),
        (AS_DATA | {"does": [{"kind": "wish"}]}, "'wish'"),
        (AS_DATA | {"does": [{"kind": "send", "values": {"a": [1]}}]}, 'entry 1 of "does"'),
        (AS_DATA | {"does": [{"kind": "send"}] * 102}, "more than 101 entries"),
    ],
)
def test_deeds_that_make_no_sense_are_refused(pin, message):
    with pytest.raises(CompileError, match=message):
        read_examples(json.dumps({"usher": {"examples": [pin]}}))


@pytest.mark.parametrize("tree", [{"+": []}, {"what": [1, 2]}, {"<": 1}, {"true": []}, None, 5])
def test_a_term_that_no_block_makes_breaks_its_pin_in_words(tree):
    given = [{"kind": "condition", "answer": "yes", "about": tree}]
    pin = AS_DATA | {"given": given, "does": [{"kind": "attach", "about": tree}]}
    (result,) = check_examples(compiled([defer(1)], [pin]))
    assert "no longer ask" in result.difference


def test_a_pin_costs_one_run_if_it_holds_and_a_few_if_not(monkeypatch):
    def forks(sign):
        return [if_(compare(calc(COUNT, "MULTIPLY", n), sign, 1), long.send()) for n in range(9)]

    pins, runs, follow = pins_of(forks("LT"))[:100], [], search._Search._follow
    monkeypatch.setattr(search._Search, "_follow", lambda *a: runs.append(1) or follow(*a))
    assert not any(each.difference for each in check_examples(compiled(forks("LT"), pins)))
    assert len(runs) == 100
    assert all(each.difference for each in check_examples(compiled(forks("GT"), pins)))
    assert len(runs) <= 100 + 100 * 12
