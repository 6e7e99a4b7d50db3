"""Short ways to write workspaces, and a small contract to compile them against."""

import json

import pytest

from blocks.contract import (
    DEFERRED_RECHECK,
    TICKET_FIELDS,
    Action,
    Contract,
    Field,
    Setting,
    Status,
    TicketType,
)
from codegen import CompileError, compile_workspace
from handlers.runtime import run_program

QUEUE = "parcel:HELD"
PARCEL = TicketType(
    "parcel",
    statuses=(Status("HELD", handled=True), Status("SENT"), Status("CLOSED", final=True)),
    actions=(
        Action("send", ("HELD",), "SENT", "parcel.send", ("no_courier", "too_heavy")),
        Action("weigh", ("HELD",), None, "parcel.weigh", ("no_scales",)),
        Action(
            "note",
            ("HELD",),
            None,
            "parcel.note",
            arguments=(Field("text"), Field("extra", "json", optional=True)),
        ),
        Action("close", ("SENT",), "CLOSED", "parcel.close"),
        Action("cancel", ("HELD",), "CLOSED"),
    ),
    context=(
        *TICKET_FIELDS,
        Field("parcel.size", values=("small", "large")),
        Field("parcel.fragile", "boolean"),
        Field("parcel.value", "money"),
        Field("parcel.promised_at", "datetime", optional=True),
        Field("parcel.tags", "list"),
        Field("parcel.label", "json"),
    ),
    settings=(DEFERRED_RECHECK, Setting("PARCEL_HOLD_SECONDS", 600)),
)
CONTRACT = Contract((PARCEL,))


def as_block(value):
    match value:
        case dict():
            return value
        case None:
            return block("logic_null")
        case bool():
            return block("logic_boolean", {"BOOL": str(value).upper()})
        case str():
            return block("text", {"TEXT": value})
        case tuple():
            return stack(*value)
        case list():
            return with_items("lists_create_with", *value)
    return block("math_number", {"NUM": value})


def block(type, fields=None, *, id=None, state=None, comment=None, **inputs):
    """An input may be a block, a plain value, or a tuple of statements."""
    made = {"type": type}
    if id:
        made["id"] = id
    if fields:
        made["fields"] = fields
    if state is not None:
        made["extraState"] = state
    if comment:
        made["icons"] = {"comment": {"text": comment}}
    if inputs := {name: {"block": as_block(v)} for name, v in inputs.items() if v != ()}:
        made["inputs"] = inputs
    return made


def stack(*blocks):
    first = None
    for each in reversed(blocks):
        first = {**each, "next": {"block": first}} if first else each
    return first


def with_items(type, *items):
    return block(
        type, state={"itemCount": len(items)}, **{f"ADD{n}": v for n, v in enumerate(items)}
    )


def var(name):
    return {"VAR": {"name": name}}


def get(name):
    return block("variables_get", var(name))


def put(name, value):
    return block("variables_set", var(name), VALUE=value)


def say(value, **options):
    return block("text_print", TEXT=value, **options)


def join(*items):
    return with_items("text_join", *items)


def calc(a, operator, b, **options):
    return block("math_arithmetic", {"OP": operator}, A=a, B=b, **options)


def compare(a, operator, b, **options):
    return block("logic_compare", {"OP": operator}, A=a, B=b, **options)


def if_(test, then, otherwise=(), **options):
    state = {"hasElse": True} if otherwise else None
    return block("controls_if", state=state, IF0=test, DO0=then, ELSE=otherwise, **options)


def repeat(times, *body, **options):
    return block("controls_repeat_ext", TIMES=times, DO=body, **options)


def forever(*body, **options):
    return block("controls_whileUntil", BOOL=True, DO=body, **options)


def append(items, value):
    return block("lists_setIndex", {"MODE": "INSERT", "WHERE": "LAST"}, LIST=items, TO=value)


def define(name, *body, parameters=(), returns=(), **options):
    state = {"params": [{"name": each} for each in parameters]}
    return block(
        "procedures_defreturn", {"NAME": name}, state=state, STACK=body, RETURN=returns, **options
    )


def call(name, *arguments, type="procedures_callnoreturn", **options):
    state = {"name": name, "params": ["?"] * len(arguments)}
    return block(type, state=state, **{f"ARG{n}": v for n, v in enumerate(arguments)}, **options)


def result(name, *arguments, **options):
    return call(name, *arguments, type="procedures_callreturn", **options)


def attempt(action, *, type="usher_attempt", id=None, **arguments):
    chain = ()
    for name, value in reversed(arguments.items()):
        chain = block("usher_argument", {"NAME": name}, VALUE=value, MORE=chain)
    return block(type, {"ACTION": action}, id=id, ARGUMENTS=chain)


def require(action, **options):
    return attempt(action, type="usher_require", **options)


def defer(seconds, **options):
    return block("usher_defer", SECONDS=seconds, **options)


def context(field, **options):
    return block("usher_context", {"FIELD": field}, **options)


def money(amount, currency="EUR"):
    return block("usher_money", {"AMOUNT": amount, "CURRENCY": currency})


def workspace(*tops):
    return json.dumps({"blocks": {"languageVersion": 0, "blocks": list(tops)}})


def program(*statements, beside=()):
    return workspace(stack(*statements), *beside)


def handler(*statements, beside=(), queue=QUEUE):
    return workspace(block("usher_handler", {"QUEUE": queue}, id="root", DO=statements), *beside)


def long_stack(count):
    """As text, since `json.dumps` recurses."""
    one = json.dumps(block("math_change", var("n"), DELTA=1))[:-1] + ', "next": {"block": '
    blocks = one * count + json.dumps(say(get("n"))) + "}}" * count
    return f'{{"blocks": {{"blocks": [{blocks}]}}}}'


def output(text, **options):
    written = []
    run_program(compile_workspace(text), written.append, **options)
    return "".join(written)


def errors(text):
    with pytest.raises(CompileError) as caught:
        compile_workspace(text, CONTRACT)
    return [each for each in caught.value.diagnostics if each.severity == "error"]
