"""The blocks of long processes. Each is a call on a `LongPass`."""

from collections.abc import Iterable
from itertools import starmap

from codegen.emit.code import Code, awaited, binary, call, collection, literal, negation
from codegen.emit.handler import arguments
from codegen.emit.writer import Writer, emits, has_lines
from codegen.keeping import Group
from codegen.tree import Node


def _keywords(node: Node, out: Writer, *sockets: str) -> list[Code]:
    """A keyword argument for each of these sockets that is filled."""
    filled = [name for name in sockets if name in node.values]
    return [Code(f"{name.lower()}=", out.value(node, name)) for name in filled]


def _name(node: Node) -> Code:
    return literal(node.fields["NAME"].strip())


def _two_ways(out: Writer, test: Code, then: list[Node], otherwise: list[Node]) -> None:
    """Writes an `if` and an `else`, without whichever of them is empty."""
    if then:
        out.suite(Code("if ", test), then)
        if otherwise:
            out.suite(Code("else"), otherwise)
    elif otherwise:
        out.suite(Code("if ", negation(test)), otherwise)
    else:
        out.line(test)


def _by_value(out: Writer, subject: str, branches: Iterable[tuple[str, list[Node]]]) -> None:
    """Writes an `if` or `elif` on the value of `subject` for each branch that has blocks."""
    keyword = "if "
    for value, stack in branches:
        if stack and not stack[0].spec.idle:
            out.suite(Code(keyword, binary(Code(subject), "==", literal(value))), stack)
            keyword = "elif "


@emits("usher_end")
def end(node: Node, out: Writer) -> Code:
    action = out.analysis.action(node)
    assert action is not None
    return awaited(call("ticket.require", literal(action.name), *arguments(node, out)))


@emits("usher_wait_event", form="if")
def wait_event(node: Node, out: Writer) -> None:
    options = _keywords(node, out, "KEY", "DEADLINE")
    test = call("ticket.wait_for", literal(node.fields["EVENT"]), *options)
    _two_ways(out, test, node.stacks["ARRIVED"], node.stacks["TIMEOUT"])


@emits("usher_wait_either")
def wait_either(node: Node, out: Writer) -> None:
    events = node.fields["EVENT"], node.fields["OTHER"]
    options = _keywords(node, out, "KEY", "DEADLINE")
    out.line(call("ticket.wait_for", *map(literal, events), *options))
    _by_value(out, "ticket.arrived", zip((*events, ""), node.stacks.values(), strict=True))


@emits("usher_payload", "usher_result")
def answer_field(node: Node, out: Writer) -> Code:
    found = out.analysis.answer_field(node)
    assert found is not None
    owner, field = found
    reader = "ticket.result" if "results" in node.spec.picks else "ticket.payload"
    return call(reader, literal(owner), literal(field.name))


@emits("usher_once", form="if")
def once(node: Node, out: Writer) -> None:
    keeping = out.analysis.keeping
    assert keeping is not None
    names = keeping.parameters(node) if keeping.listed is None else keeping.listed[node]
    kept = {name: out.variables[name] for name in names}
    group = literal(keeping.groups[node].name) if keeping.listed is None else None
    out.line("if ", call("ticket.begin_once", _name(node), *_keywords(node, out, "KEY")), ":")
    out.page.level += 1
    out.statements(node.stacks["DO"])
    pairs = [Code(literal(name), f": {variable}") for name, variable in kept.items()]
    saved = [collection("{}", pairs)] if pairs else []
    if group:
        values = call("ticket.values_of", group)
        saved = [collection("{}", [*pairs, Code("**", values)]) if pairs else values]
    out.line(call("ticket.end_once", *saved))
    out.page.level -= 1
    if saved:
        out.line("else:")
        out.page.level += 1
        for name, variable in kept.items():
            out.line(f"{variable} = ", call("ticket.kept", literal(name), variable))
        if group:
            out.line(call("ticket.restore", group))
        out.page.level -= 1


def _groups(out: Writer, groups: list[Group]) -> None:
    """Writes the groups of variables that "once" blocks name in place of a list."""

    def entry(key: str, value: Code) -> Code:
        return Code(literal(key), ": ", value)

    def described(group: Group) -> Code:
        lists = {k: collection("[]", map(literal, v)) for k, v in group.table().items()}
        return entry(group.name, collection("{}", starmap(entry, lists.items())))

    names = sorted({name for group in groups for name in group.sets})
    python = {out.variables[name]: name for name in names}
    using = Code("lambda: ", collection("[]", map(Code, python)))
    renamed = collection("{}", (entry(k, literal(v)) for k, v in python.items() if k != v))
    table = collection("{}", map(described, groups))
    out.line(call("ticket.group_variables", using, renamed, table))


@emits("usher_call")
def outside_call(node: Node, out: Writer) -> None:
    branches = {name.lower(): stack for name, stack in node.stacks.items()}
    handled = [literal(name) for name in ("error", "failed") if branches[name]]
    parts = [literal(node.fields["OPERATION"]), *arguments(node, out), *_keywords(node, out, "KEY")]
    if handled:
        out.line(awaited(call("ticket.call", *parts, Code("handles=", collection("[]", handled)))))
        _by_value(out, "ticket.last_call.result", branches.items())
    else:
        out.line(awaited(call("ticket.call", *parts)))
        out.statements(branches["ok"])


@emits("usher_call_error_is", form="equality")
def call_error_is(node: Node, out: Writer) -> Code:
    return binary(Code("ticket.last_call.error"), "==", literal(node.fields["CODE"]))


@emits("usher_wait_children", form="if")
def wait_children(node: Node, out: Writer) -> None:
    test = call("ticket.wait_for_children", *_keywords(node, out, "KEY", "DEADLINE"))
    _two_ways(out, test, node.stacks["ENDED"], node.stacks["TIMEOUT"])


def main_body(out: Writer) -> None:
    """Writes "on cancel" and then the main body, with "on failure" around both."""
    workspace, page = out.analysis.workspace, out.page
    cancel, failure = workspace.on_cancel, workspace.on_failure
    if (keeping := out.analysis.keeping) and keeping.listed is None:
        _groups(out, keeping.all_groups())
    if failure:
        out.line("try:")
        page.level += 1
    if cancel:
        _clause(out, cancel, "if ticket.begin_cancel():", last="ticket.end_cancel()")
    out.statements(workspace.body)
    if failure:
        if not cancel and not has_lines(workspace.body):
            out.line("pass")
        page.level -= 1
        _clause(out, failure, f"except {out.use('CallFailed')}:", first="ticket.begin_failure()")


def _clause(out: Writer, node: Node, header: str, first: str = "", last: str = "") -> None:
    out.comments(node)
    start = out.page.next_position()
    out.line(header)
    out.page.level += 1
    if first:
        out.line(first)
    out.statements(node.stacks["DO"])
    if last:
        out.line(last)
    out.page.level -= 1
    out.page.mark_statement(node, start)
