"""The clauses "on cancel" and "on failure", and what else depends on the whole handler.

The rules here leave a clause's block in the stack where it was written. `settle_handler` moves it
beside the handler, if that is the place at which the emitter would write it.
"""

import ast
from dataclasses import replace

from codegen.analysis import Analysis
from codegen.convert.rewriting import has_effects
from codegen.convert.rules.idioms import dotted
from codegen.convert.rules.ticket.uses import Use, called
from codegen.convert.scopes import Definition
from codegen.convert.source import Source, Tier, reads
from codegen.tree import CALLS, DECLARE, GETS, READS, SETS, Node, Workspace, walk

_HANDLES = 'For one call, give it `handles=["error", "failed"]` and test `ticket.last_call.result`.'


@reads(ast.If, tier=Tier.TICKET)
def on_cancel(at: ast.If, source: Source) -> list[Node] | None:
    if called(at.test) != "ticket.begin_cancel":
        return None
    Use.of(at.test, source)
    if at.orelse:
        why = "The handler goes on below after a cancel is turned down, so this has no `else`."
        raise source.refuse(at.orelse[0], why, "Move these lines below the `if`.")
    stack = source.stack(_without("ticket.end_cancel", at.body, -1, source))
    return [source.block(at, "usher_on_cancel", DO=stack)]


@reads(ast.Try, tier=Tier.TICKET)
def on_failure(at: ast.Try, source: Source) -> list[Node] | None:
    match at.handlers:
        case [ast.ExceptHandler(ast.expr() as caught) as handler] if (
            dotted(caught) == "CallFailed" and source.queue
        ):
            pass
        case _:
            return None
    if handler.name:
        instead = "Leave out `as`, and read `ticket.last_call.code` or `.operation`."
        raise source.refuse(handler, "No block gives the exception itself.", instead)
    if more := at.orelse or at.finalbody:
        why = "This `try` can have no `else` and no `finally`."
        raise source.refuse(more[0], why, "Move these lines to the end of the `try`.")
    if called(handler.body[0]) != "ticket.begin_failure":
        why = "The pass is not told that the failure is dealt with."
        raise source.refuse(handler, why, "Write `ticket.begin_failure()` on the next line.")
    body = source.stack(at.body)
    stack = source.stack(_without("ticket.begin_failure", handler.body, 0, source))
    return [*body, source.block(handler, "usher_on_failure", DO=stack)]


def _without(name: str, body: list[ast.stmt], index: int, source: Source) -> list[ast.stmt]:
    """A clause's statements without the call that the emitter writes at this index."""
    marker = body[index]
    if not isinstance(marker, ast.Expr) or called(marker) != name:
        return body
    Use.of(marker.value, source)
    return [each for each in body if each is not marker]


def settle_handler(workspace: Workspace, handle: Definition, source: Source) -> None:
    """Finishes a handler whose statements have all been read."""
    _drop_names(workspace, source)
    _lift_failure(workspace, handle, source)
    _lift_cancel(workspace, source)
    for stack in (stack for node in workspace.nodes() for stack in node.stacks.values()):
        for clause in (each for each in stack if each.spec.clause):
            if clause.spec.starts == "cancel":
                why = "A cancel is looked for once, before all else that the handler does."
                instead = "Make this the first statement of `handle`, or of the `try` around it."
            else:
                why = "Only one `try`, around all that `handle` does, can catch `CallFailed`."
                instead = f"Move the rest of `handle` into it. {_HANDLES}"
            raise source.refuse(source.origins[clause], why, instead)
    _choose_endings(workspace, handle, source)


def _drop_names(workspace: Workspace, source: Source) -> None:
    """Removes each constant that was only a name for a block's field, and is now in that field."""
    nodes = list(workspace.nodes())
    unread = source.inlined - {each.fields["VAR"] for each in nodes if each.type in READS}
    for stack in (stack for node in nodes for stack in node.stacks.values()):
        stack[:] = [
            each
            for each in stack
            if each.fields.get("VAR", each.fields.get("OWN")) not in unread
            or not (each.type == DECLARE or _is_named_text(each))
        ]


def _is_named_text(node: Node) -> bool:
    return node.type in SETS and node.values["VALUE"].type == "text"


def _lift_failure(workspace: Workspace, handle: Definition, source: Source) -> None:
    body = workspace.body
    if not body or body[-1].spec.starts != "failure":
        return
    tries = (each for each in ast.walk(handle) if isinstance(each, ast.Try))
    start = next(each for each in tries if source.origins[body[-1]] in each.handlers)
    above = [each for each in body if source.origins[each].lineno < start.lineno]
    if not any(each.spec.effect == "call" or each.type in CALLS for each in walk(above)):
        workspace.on_failure = body.pop()


def _lift_cancel(workspace: Workspace, source: Source) -> None:
    """Constants may be set above the clause. It runs first, so it gets copies of those it needs."""
    body = workspace.body
    index = next((n for n, each in enumerate(body) if each.spec.starts == "cancel"), None)
    if index is None:
        return
    clause, constants = body[index], body[:index]
    reached = list(walk([clause, *workspace.functions.values()]))
    changed = {each.fields.get("VAR") for each in reached if each.type not in GETS}
    if not all(
        _is_constant(each, source) and each.fields["VAR"] not in changed for each in constants
    ):
        return
    needed, copies = {each.fields.get("VAR") for each in reached}, []
    for each in reversed(constants):
        if each.fields["VAR"] in needed:
            needed.update(part.fields.get("VAR") for part in walk([each]))
            copies.append(_copied(each, source))
    makes_list = any(e.output in ("list", "any") and e.type not in GETS for e in walk(copies))
    if makes_list and any(each.changes_a_list for each in reached):
        return
    _check_turned_down(clause, workspace, source)
    clause.stacks["DO"][:0] = reversed(copies)
    workspace.on_cancel = body.pop(index)


def _is_constant(node: Node, source: Source) -> bool:
    """Whether a statement sets a variable to what it would on any line of the pass."""
    is_steady = all(e.spec.changed_by == "nothing" for e in walk([node]) if e.spec.needs_pass)
    return node.type in SETS and is_steady and not has_effects(source.origins[node], source)


def _copied(node: Node, source: Source) -> Node:
    values = {name: _copied(each, source) for name, each in node.values.items()}
    copy = replace(node, fields=dict(node.fields), values=values)
    source.origins[copy] = source.origins[node]
    return copy


def _check_turned_down(clause: Node, workspace: Workspace, source: Source) -> None:
    """`end_cancel` may be left out only where nothing gets to it."""
    at, stack = source.origins[clause], clause.stacks["DO"]
    assert isinstance(at, ast.If)
    if called(at.body[-1]) == "ticket.end_cancel":
        return
    analysis = Analysis(replace(workspace, body=[], functions={}), source.ticket_type)
    if not any(map(analysis.ends, stack)):
        why = "If this runs to its end, the cancel stays in the inbox."
        raise source.refuse(
            at, why, "End its body with `ticket.end_cancel()`, which turns it down."
        )


def _choose_endings(workspace: Workspace, handle: Definition, source: Source) -> None:
    """In a long process, a "require" of the one action with some outcome is shown as "end as".

    Both are written alike, but "end as" makes a handler a long one. So where no other block does,
    the annotation `LongPass` is the only sign of it.
    """
    if source.ticket_type is None or not (workspace.long or _says_long(handle)):
        return
    status = workspace.root.fields["QUEUE"].partition(":")[2] if workspace.root else ""
    actions = source.ticket_type.handler_actions(status)
    outcomes = [each.outcome for each in actions]
    endings = {a.name: a.outcome for a in actions if a.outcome and outcomes.count(a.outcome) == 1}
    found = [
        (stack, n)
        for node in workspace.nodes()
        for stack in node.stacks.values()
        for n, each in enumerate(stack)
        if each.type == "usher_require" and each.fields["ACTION"] in endings
    ]
    # The editor connects nothing below "end as".
    last = [(stack, n) for stack, n in found if n == len(stack) - 1]
    for stack, n in last if last or workspace.long else found[:1]:
        old = stack[n]
        at, outcome = source.origins[old], endings[old.fields["ACTION"]]
        stack[n] = source.block(at, "usher_end", OUTCOME=outcome, **old.values)
        stack[n].comment = old.comment
    del workspace.long


def _says_long(handle: Definition) -> bool:
    annotation = handle.args.args[0].annotation
    return annotation is not None and "LongPass" in ast.unparse(annotation)
