"""The blocks that are one call or one attribute, and the mistakes that are made in them."""

import ast
from difflib import get_close_matches

from blocks.contract import split_queue
from blocks.model import Source as Offered
from blocks.model import Stack, Value
from blocks.process import payload_fields, result_fields
from codegen.convert.rewriting import has_effects, placed
from codegen.convert.rules.idioms import dotted
from codegen.convert.rules.ticket.uses import Use, called, check_place, the_call
from codegen.convert.source import Source, Tier, reads
from codegen.convert.vocabulary import signature
from codegen.diagnostics import quoted
from codegen.spellings import READERS, SPELLINGS
from codegen.tree import Node

_OPS = [name.removeprefix("ops.") for name in SPELLINGS if name.startswith("ops.")]
_ONCE = "Write `if ticket.begin_once(…):`, and end its body with `ticket.end_once()`."
_CANCEL = "Start `handle` with `if ticket.begin_cancel():`, which ends in `ticket.end_cancel()`."
_WAIT = "Test it alone, as in `if {0}(…):`, or first write `done = {0}(…)`."
_PLACES = {
    **dict.fromkeys(("begin_once", "end_once", "kept"), _ONCE),
    **dict.fromkeys(("begin_cancel", "end_cancel"), _CANCEL),
    "begin_failure": "Write it on the first line of `except CallFailed:`.",
    "wait_for": _WAIT.format("ticket.wait_for"),
    "wait_for_children": _WAIT.format("ticket.wait_for_children"),
}
"""The methods that only make sense as a part of a statement, and how that is written."""


def _is_plain(name: str) -> bool:
    """Whether a call of this name is the whole of a block."""
    spelling = SPELLINGS.get(name)
    return bool(spelling and not any(isinstance(each, Stack) for each in spelling.spec.parts))


@reads(ast.Expr, tier=Tier.TICKET)
def statement(at: ast.Expr, source: Source) -> Node | None:
    name = called(at)
    if not _is_plain(name):
        return None
    spec = SPELLINGS[name].spec
    if not spec.output:
        use = Use.of(at.value, source)
        return _chosen(at, use) or use.block()
    if spec.output == "boolean" and spec.keeps_result:
        return source.block(at, "controls_if", 1, IF0=Use.of(at.value, source).block())
    the_call(at.value, source)
    why = f"`{name}` only gives a value, which this line does not use."
    raise source.refuse(at, why, "Test it with `if`, put it in a variable, or remove the line.")


def _chosen(at: ast.Expr, use: Use) -> Node | None:
    """`ticket.reason(a if test else b)` as an `if` with a block for each text."""
    match use.at.args:
        case [ast.IfExp(test) as choice, *others]:
            pass
        case _:
            return None
    if isinstance(use.spelling.part(next(iter(use.given))), Value):
        return None

    def branch(text: ast.expr) -> list[ast.stmt]:
        call = ast.Call(use.at.func, [text, *others], use.at.keywords)
        return [placed(ast.Expr(ast.Await(call) if use.spelling.spec.awaited else call), at)]

    both = ast.If(test, branch(choice.body), branch(choice.orelse))
    return next(iter(use.source.stack([placed(both, at)])), None)


@reads(ast.Return, tier=Tier.TICKET)
def returned(at: ast.Return, source: Source) -> list[Node] | None:
    """`return ticket.defer(60)`, as the call and then a `return` of the None that it gives."""
    name = called(at.value) if at.value else ""
    if (
        not at.value
        or not (_is_plain(name) or name == "ticket.call")
        or SPELLINGS[name].spec.output
    ):
        return None
    return source.stack([placed(ast.Expr(at.value), at), placed(ast.Return(None), at)])


@reads(ast.Assign, ast.AnnAssign, tier=Tier.TICKET)
def named_arguments(at: ast.Assign | ast.AnnAssign, source: Source) -> list[Node] | None:
    """`details = {…}`, if its only use is as the arguments of the next line. It is put there."""
    targets = at.targets if isinstance(at, ast.Assign) else [at.target]
    below = source.following[0] if source.following else None
    is_dictionary = at.value and (isinstance(at.value, ast.Dict) or called(at.value) == "dict")
    if not is_dictionary or len(targets) > 1 or not isinstance(below, ast.Expr):
        return None
    call = below.value.value if isinstance(below.value, ast.Await) else below.value
    spelling, name = SPELLINGS.get(called(call)), dotted(targets[0])
    if not spelling or "ARGUMENTS" not in (spelling.parameters or {}).values():
        return None
    assert isinstance(call, ast.Call) and at.value
    given = [*call.args, *(each.value for each in call.keywords)]
    uses = [each for each in given if dotted(each) == name]
    if len(uses) != 1 or source.names.reads[name] != 1:
        return None
    others = [each for each in given if each is not uses[0] and not isinstance(each, ast.Constant)]
    if others and any(has_effects(each, source) for each in (at.value, *others)):
        return None
    call.args = [at.value if each is uses[0] else each for each in call.args]
    for keyword in call.keywords:
        keyword.value = at.value if keyword.value is uses[0] else keyword.value
    source.inlined.add(name)
    return []


@reads(ast.Call, ast.Await, tier=Tier.TICKET)
def value(at: ast.Call | ast.Await, source: Source) -> Node | None:
    name = called(at)
    if name not in SPELLINGS:
        if isinstance(call := at.value if isinstance(at, ast.Await) else at, ast.Call):
            _check_member(call.func, source)
        return None
    spec = SPELLINGS[name].spec
    the_call(at, source)
    if instead := _PLACES.get(name.removeprefix("ticket.")):
        raise source.refuse(at, f"No block has `{name}` in this place.", instead)
    if not spec.output:
        instead = "Call it on a line of its own."
        if spec.effect == "action":
            instead += " Below that, `ticket.refusal` says why it was refused."
        elif spec.effect == "call":
            instead += " Below that, read `ticket.result(operation, name)`."
        raise source.refuse(at, f"`{name}` gives no value.", instead)
    use = Use.of(at, source)
    if "context" in spec.picks:
        _check_reader(use)
    for offered in ("payloads", "results"):
        if offered in spec.picks:
            return use.block(FIELD=_answer_field(use, offered))
    return use.block()


def _check_reader(use: Use) -> None:
    """A field has one block, which reads it as its declared type."""
    path, ticket_type = use.text("path"), use.source.ticket_type
    for field in ticket_type.context if ticket_type else ():
        reader = READERS.get(field.type, "ticket.field")
        if field.name == path and reader != use.spelling.name:
            instead = f"Write `{reader}({quoted(path)})`."
            if field.type == "text" and use.spelling.name == READERS["datetime"]:
                instead = f"Write `ops.to_date({reader}({quoted(path)}))`."
            why = f"`{use.spelling.name}` cannot read {path}, whose type is {field.type}."
            raise use.source.refuse(use.at, why, instead)


def _answer_field(use: Use, offered: Offered) -> str:
    owner, name = map(use.text, use.spelling.parameters or ())
    source, option = use.source, f"{owner}.{name}"
    if ticket_type := source.ticket_type:
        status = split_queue(source.queue or "")[1]
        is_result = offered == "results"
        fields = result_fields(ticket_type) if is_result else payload_fields(ticket_type, status)
        if (found := fields.get(option)) and found[0] != owner:
            instead = f"Write `{use.spelling.name}({quoted(found[0])}, {quoted(found[1].name)})`."
            raise source.refuse(use.at, f"{quoted(owner)} has no field {quoted(name)}.", instead)
    return option


@reads(ast.Attribute, tier=Tier.TICKET)
def attribute(at: ast.Attribute, source: Source) -> Node | None:
    spelling = SPELLINGS.get(dotted(at))
    if spelling is None:
        _check_member(at, source)
        if at.attr == "currency":
            return source.block(at, "usher_currency", MONEY=source.value(at.value))
        return None
    check_place(at, spelling, source)
    if spelling.parameters is not None:
        why = f"`{spelling.name}` is not called here."
        raise source.refuse(at, why, f"Write `{signature(spelling)}`.")
    if spelling.name != "ticket.last_call.error":
        return source.block(at, spelling.type)
    # No block gives `ticket.last_call.error`, which is the code if that is a declared error.
    result, error = source.block(at, "usher_call_result"), source.block(at, "text", TEXT="error")
    return source.block(
        at,
        "logic_ternary",
        IF=source.block(at, "logic_compare", OP="EQ", A=result, B=error),
        THEN=source.block(at, "usher_call_code"),
        ELSE=source.block(at, "text", TEXT=""),
    )


def _check_member(at: ast.expr, source: Source) -> None:
    """Refuses a name that `ticket` lacks. A method of one of its values is for other rules."""
    name = dotted(at)
    owner, _, member = name.rpartition(".")
    if (
        owner == "ops"
        and name not in SPELLINGS
        and (close := get_close_matches(member, _OPS, 1, 0.8))
    ):
        raise source.refuse(at, f"`ops` has no `{member}`.", f"Did you mean {quoted(close[0])}?")
    is_ours = owner in ("ticket", "ticket.last_call") and name != "ticket.random"
    if source.queue is None or not is_ours:
        return
    if name == "ticket.last_call":
        why = "No block gives the whole of `ticket.last_call`."
        raise source.refuse(at, why, "Read its `result`, `code`, `error` or `operation`.")
    known = [each.rpartition(".")[2] for each in SPELLINGS if each.rpartition(".")[0] == owner]
    instead = _as_declared(member, source) or source.problems.did_you_mean(member, known)
    instead = instead or 'Read a field with `ticket.field("…")`, or act with `ticket.attempt("…")`.'
    raise source.refuse(at, f"`{owner}` has no `{member}`.", instead)


def _as_declared(member: str, source: Source) -> str:
    """The advice for a field that is taken for an attribute, as in `ticket.status` or
    `ticket.order`, and for an action that is taken for a method."""
    if not (ticket_type := source.ticket_type):
        return ""
    for end, words in ((-1, "Write"), (0, "Read one field at a time, as in")):
        for field in ticket_type.context:
            if field.name.split(".")[end] == member:
                return f"{words} `{READERS.get(field.type, 'ticket.field')}({quoted(field.name)})`."
    for action in ticket_type.handler_actions(split_queue(source.queue or "")[1]):
        if action.name.replace("-", "_") == member:
            return f"Write `await ticket.require({quoted(action.name)})`, or `ticket.attempt`."
    return ""


@reads(ast.Compare, tier=Tier.TICKET)
def code_is(at: ast.Compare, source: Source) -> Node | None:
    match at:
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as sign], [ast.Constant(str(code))]) if code:
            name, is_equal = dotted(left), isinstance(sign, ast.Eq)
        case _:
            return None
    if name == "ticket.refusal" and is_equal:
        type = "usher_refused_with"
    elif name == "ticket.last_call.error":
        type = "usher_call_error_is"
    else:
        return None
    check_place(at, SPELLINGS[name], source)
    test = source.block(at, type, CODE=code)
    return test if is_equal else source.block(at, "logic_negate", BOOL=test)
