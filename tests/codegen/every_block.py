"""Handlers for the sale's queue that between them use every block with every option."""

from itertools import product

from blocks.model import Choice, Number, Pick, Stack, Text, Value, Variable
from tests.codegen import build, long
from tests.codegen.build import block

FILLERS = {
    "number": 2,
    "text": "a",
    "boolean": build.compare(long.NOW, "EQ", long.NOW),
    "datetime": long.entered_plus(5),
    "list": build.with_items("lists_create_with", 1, 2),
    "json": build.context("children.outcomes"),
    "money": build.money("1.50"),
    "arguments": (),
}
FUNCTIONS = [build.define("do"), build.define("give", returns=1)]
BY_HAND = {
    "usher_handler": long.handler(),
    "usher_date": long.handler(build.say(block("usher_date", TEXT="2030-01-31T09:00:00Z"))),
    "usher_payload": long.handler(
        long.wait_for("reserved"), build.say(long.payload("reserved.shelf"))
    ),
    "usher_result": long.handler(long.outside("look"), build.say(long.answer("look.state"))),
    "controls_ifelse": long.handler(
        block("controls_ifelse", IF0=FILLERS["boolean"], DO0=build.say(1), ELSE=build.say(2))
    ),
    "usher_go_on": long.handler(long.outside("look", failed=block("usher_go_on"))),
    "usher_argument": long.handler(build.attempt("lock", pin="1234")),
    "procedures_defnoreturn": long.handler(beside=FUNCTIONS),
    "procedures_defreturn": long.handler(beside=FUNCTIONS),
    "procedures_callnoreturn": long.handler(build.call("do"), beside=FUNCTIONS),
    "procedures_callreturn": long.handler(build.say(build.result("give")), beside=FUNCTIONS),
    "usher_declare": long.handler(block("usher_declare", {"OWN": build.var("v")["VAR"]})),
    "usher_return": long.handler(
        beside=[build.define("f", block("usher_return", VALUE=1), returns=2)]
    ),
    "procedures_ifreturn": long.handler(
        beside=[build.define("f", block("procedures_ifreturn", CONDITION=True, VALUE=1), returns=2)]
    ),
}


def _uses(spec, picks):
    """A handler around the block, for each option of each of its dropdowns."""
    choices = [part for part in spec.parts if isinstance(part, Choice)]
    for options in product(*(part.options for part in choices)):
        fields = {part.name: option for part, option in zip(choices, options, strict=True)}
        inputs, state = {}, spec.items and {spec.items.key: 2}
        for part in spec.parts:
            match part:
                case Pick():
                    fields[part.name] = picks[part.source][part.name == "OTHER"]
                case Text() | Number():
                    fields[part.name] = part.default or ("x" if isinstance(part, Text) else 3)
                case Variable():
                    fields |= build.var("v")
                case Stack():
                    inputs[part.name + "0" * part.repeated] = build.say(part.name)
                    if part.name == "ELSE" and state:
                        state["hasElse"] = True
                case Value() if not part.when or fields[part.when[0]] in part.when[1:]:
                    kind = part.accepts[0] if part.accepts else "text"
                    if spec.type == "lists_split" and part.name == "INPUT":
                        kind = "list" if fields["MODE"] == "JOIN" else "text"
                    inputs[part.name + "0" * part.repeated] = FILLERS[kind]
        if spec.type == "usher_operator":
            inputs = {"A": 2, "B": FILLERS["list"] if fields["OP"].endswith("set") else True}
        if spec.type == "lists_getIndex" and fields["MODE"] == "REMOVE":
            state = {"isStatement": True}
        made = block(spec.type, fields, state=state, **inputs)
        if spec.top:
            yield long.handler(beside=[made])
        else:
            gives = spec.output and state != {"isStatement": True}
            yield long.handler(build.repeat(1, build.put("v", made) if gives else made))


def handlers_with(spec, picks):
    return [BY_HAND[spec.type]] if spec.type in BY_HAND else list(_uses(spec, picks))
