"""Try-it offers every answer that the scenarios list."""

from datetime import timedelta
from random import Random

from codegen import compile_workspace
from handlers.record import Acted, Called, Inputs
from handlers.simulation import Script, carried_by, offers_for_action, offers_for_call
from handlers.simulation.scenarios.questions import ANSWERS
from handlers.simulation.scenarios.search import explore
from handlers.simulation.trials import try_pass
from tests.codegen import build, long
from tests.codegen.build import attempt, compare, defer, if_, say
from tests.handlers.runtime.passes import NOW
from tests.support.databases import on_sqlite
from tickets.declaring import registry
from tickets.publishing import sources
from tickets.simulation import samples


def kind_of(answer):
    """An offered answer, as a scenario calls it."""
    if answer.result == "failed":
        return ("failed" if answer.permanent else "retry"), ""
    return answer.result, answer.code if hasattr(answer, "permanent") else ""


@on_sqlite
def test_the_form_of_each_shipped_handler_has_each_answer_of_its_scenarios(database):
    for queue, source in sources.shipped().items():
        form = samples.form(queue)
        offered = {
            (kind, each["name"], *kind_of(offer.answer))
            for kind, part in (("action", "actions"), ("call", "operations"))
            for each in form[part]
            for offer in each["offers"]
        }
        events = {each["name"] for each in form["events"]}
        listed = {field.name: field for field in form["fields"]} | {
            f"{each['name']}.{field.name}": field
            for each in form["operations"] + form["events"]
            for field in each["fields"]
        }
        for scenario in explore(compile_workspace(source.text, registry.contract())).scenarios:
            for each in scenario.given:
                if each.kind in ("action", "call"):
                    assert (each.kind, each.about, each.answer, each.which) in offered, queue
                elif each.answer == "arrived":
                    assert each.which in events, queue
                elif each.kind == "children":
                    assert form["childEnds"] and "children.outcomes" in listed, queue
            for name, values in scenario.possible.items():
                assert set(values) <= {*listed[name].values, None}, queue


def marked(name, test):
    return if_(test, say(name, id=name))


def refused_with(code):
    return build.block("usher_refused_with", {"CODE": code})


HANDLERS = [
    long.handler(attempt("touch"), marked("busy", refused_with("busy")), attempt("touch")),
    long.handler(attempt("finish"), marked("unpaid", refused_with("unpaid")), defer(1)),
    long.handler(
        long.outside("ship", key=1, error=say(1, id="error")),
        long.outside("ship", key=2),
        defer(1),
        beside=[long.on_failure(defer(2))],
    ),
    long.handler(
        long.wait_for("refused", say(1, id="came"), defer(1), long.entered_plus(30)),
        marked("closed", compare(long.payload("refused.why"), "EQ", "closed")),
        long.wait_children(),
        defer(1),
        beside=[build.block("usher_on_cancel", DO=defer(3))],
    ),
    long.handler(
        long.once("first", say(1, id="inside")),
        marked("luck", compare(build.block("math_random_float"), "LT", 0.5)),
        build.block("controls_forEach", {"VAR": "x"}, LIST=build.context("extra"), DO=defer(1)),
        defer(2),
    ),
]


def trial(random):
    """Inputs and answers that an author could choose in the form."""

    def two_of(offers):
        return [random.choice(offers).answer for _ in range(2)]

    script = Script(
        {each.name: two_of(offers_for_action(each)) for each in long.SALE.actions},
        {each.name: two_of(offers_for_call(each)) for each in long.SALE.operations},
    )
    payload = {"why": random.choice(("sold_out", "closed"))}
    names = random.choice(((), ("refused",), ("refused",), ("cancel",)))
    context = {
        "ticket": {"status": "OPEN", "status_entered_at": NOW.isoformat()},
        "children": {"spawned": 1, "ended": random.randrange(2), "outcomes": {}},
        "extra": random.choice(([], [1])),
        "events": [{"id": 1, "name": name, "payload": payload} for name in names],
    }
    now = NOW + timedelta(minutes=random.randrange(2))
    return Inputs(context, {}, now, random.randrange(100)), script


def test_the_offers_lead_to_each_scenario_of_each_kind_of_fork():
    kinds = set()
    for text in HANDLERS:
        handler, random = compile_workspace(text, long.CONTRACT), Random(1)
        scenarios = explore(handler).scenarios
        kinds |= {each.kind for scenario in scenarios for each in scenario.given}
        unreached = {
            (tuple(each.path), tuple((s.action, s.result) for s in each.steps), each.ending)
            for each in scenarios
        }
        for _ in range(400):
            inputs, script = trial(random)
            for _ in range(2):
                tried = try_pass(handler, inputs, script)
                acted = (each for each in tried.record.steps if isinstance(each, Acted))
                steps = tuple((each.action, each.answer.result) for each in acted)
                unreached.discard((tuple(tried.path), steps, tried.record.ending))
                inputs = carried_by(tried.record, tried.effects, inputs).next_inputs(inputs)
            if not unreached:
                break
        assert not unreached, handler.python
    assert kinds == set(ANSWERS)


def test_a_kept_answer_is_shown_with_its_secrets_hidden_and_is_no_step_of_the_record():
    ship = long.outside("ship", key="pin 4711", pin="4711")
    handler = compile_workspace(long.handler(ship, long.spawn(1), defer(1)), long.CONTRACT)
    inputs, _ = trial(Random(1))
    first = try_pass(handler, inputs, Script())
    carried = carried_by(first.record, first.effects, inputs)
    second = try_pass(handler, inputs := carried.next_inputs(inputs), Script())
    for tried, kept in ((first, False), (second, True)):
        call = tried.shown[0]
        assert (call.key, call.step.arguments, call.kept) == (
            "pin (secret)",
            {"pin": "(secret)"},
            kept,
        )
    assert not any(isinstance(each, Called) for each in second.record.steps)
    again = carried_by(second.record, second.effects, inputs, carried.children)
    assert (carried.spawned, again.spawned) == (1, 0)
