"""A handler names only what its queue has: actions, arguments, refusals, fields and settings."""

from collections.abc import Callable

from blocks.catalogue import Names, names
from blocks.contract import CANCEL, Action, Contract, Field, TicketType, split_queue
from blocks.model import KIND_WORDS, Pick
from blocks.process import can_cancel
from codegen.analysis import Analysis
from codegen.diagnostics import Problems, quoted
from codegen.tree import GETS, SETS, Node, arguments_of

_NOUNS = {
    "context": "context field",
    "settings": "setting",
    "refusals": "refusal",
    "outcomes": "outcome",
    "payloads": "event field",
    "operations": "operation",
    "results": "result field",
    "errors": "declared error",
    "messages": "message",
    "children": "child type",
    "steps": "step by a user",
    "calendars": "calendar",
}
_SUBJECTS = {"refusals": "refusal code", "call_results": "call's result"}
"""What a message calls a block's text, where that is not the noun of its list."""
_EQUALITIES = ("EQ", "NEQ", "==", "!=", "is", "is not")
_OF_A_STATUS = ("refusals", "outcomes", "payloads")
_ONLY_DECLARED = "A handler reads only the fields that its TicketType declares in `context=`."


def check_contract(analysis: Analysis, contract: Contract | None, problems: Problems) -> None:
    root, ticket_type = analysis.workspace.root, analysis.ticket_type
    nodes = [node for node in analysis.workspace.nodes() if not node.broken]
    if root is None:
        for node in nodes:
            if node.spec.needs_pass:
                problems.error(
                    node, "This block works only in a handler.", "Put it in a handler block."
                )
        return
    if contract is None:
        problems.error(root, "A handler needs a ticket, so it cannot run as a plain program.")
        return

    queue = root.fields["QUEUE"]
    picks = names(contract, queue)
    status = split_queue(queue)[1]
    if ticket_type is None or ticket_type.status(status) is None:
        suggestion = problems.did_you_mean(queue, picks["queues"])
        problems.error(root, f"There is no queue {quoted(queue)}.", suggestion)
        return
    if queue not in picks["queues"]:
        problems.error(root, f"{status} is final, so it can have no handler.")
        return

    for node in nodes:
        if (name := node.pick("actions")) is not None:
            if action := _action(node, name, ticket_type, status, picks, problems):
                _arguments(node, action.name, action.arguments, analysis, problems)
        elif taker := taker_of(node, analysis, contract):
            _arguments(node, *taker, analysis, problems)
        elif node.type in ("logic_compare", "usher_operator"):
            _listed_values(node, analysis, picks, problems)
        _offered(node, ticket_type, status, problems)
        for part in node.spec.parts:
            if isinstance(part, Pick) and part.source == "events":
                _event(node, node.fields[part.name], ticket_type, status, picks, problems)
            elif isinstance(part, Pick) and part.source in _NOUNS:
                name, known = node.fields[part.name], picks[part.source]
                if name not in known:
                    owner = status if part.source in _OF_A_STATUS else ticket_type.name
                    message = f"{owner} has no {_NOUNS[part.source]} {quoted(name)}."
                    advice = problems.did_you_mean(name, known)
                    if part.source == "context":  # Any column looks as if it would do.
                        advice = f"{advice} {_ONLY_DECLARED}".strip()
                    problems.error(node, message, advice)


def _action(
    node: Node, name: str, ticket_type: TicketType, status: str, picks: Names, problems: Problems
) -> Action | None:
    """The action that a block names, unless this status's handler may not call it."""
    action = ticket_type.action(name)
    if name in picks["actions"]:
        return action
    allowed = ", ".join(map(quoted, picks["actions"])) or "none"
    suggestion = f"Actions for the handler of {status}: {allowed}."
    if action is None:
        message = f"{status} has no action {quoted(name)}."
        suggestion = problems.did_you_mean(name, picks["actions"]) or suggestion
    elif not action.capability:
        message = f"{quoted(name)} is for people; a handler cannot call it."
    else:
        message = f"{quoted(name)} is not allowed in {status}, only in {', '.join(action.sources)}."
    problems.error(node, message, suggestion)
    return None


def _event(
    node: Node, name: str, ticket_type: TicketType, status: str, picks: Names, problems: Problems
) -> None:
    if name in picks["events"]:
        return
    suggestion = problems.did_you_mean(name, picks["events"])
    if name == CANCEL:
        problems.error(node, "A cancel cannot be waited for.", 'Add an "on cancel" block.')
    elif any(each.name == name for each in ticket_type.events):
        problems.error(node, f"The handler of {status} may not take {quoted(name)}.", suggestion)
    else:
        problems.error(node, f"{ticket_type.name} has no event {quoted(name)}.", suggestion)


def _offered(node: Node, ticket_type: TicketType, status: str, problems: Problems) -> None:
    """Checks what a block needs of the contract, beyond the names that it picks."""
    if node.spec.starts == "cancel":
        if not can_cancel(ticket_type, status):
            message = f"A {ticket_type.name} cannot be cancelled in {status}."
            problems.error(node, message, f"Declare the event {quoted(CANCEL)} for this status.")
    elif node.spec.needs == "children" and not ticket_type.children:
        problems.error(node, f"{ticket_type.name} declares no children.")
    elif node.spec.needs == "tasks" and not ticket_type.tasks:
        problems.error(node, f"{ticket_type.name} declares no task.")
    elif node.spec.needs == "own_task" and status not in (ticket_type.tasks or ()):
        problems.error(node, f"{status} is not declared as a task, so it waits for nobody.")
    elif node.spec.effect == "action" and (outcome := node.pick("outcomes")):
        actions = [a.name for a in ticket_type.handler_actions(status) if a.outcome == outcome]
        if len(actions) > 1:
            message = f"Several actions end it as {quoted(outcome)}: {', '.join(actions)}."
            problems.error(node, message, 'Pick one of them in a "require" block.')


def taker_of(
    node: Node, analysis: Analysis, contract: Contract
) -> tuple[str, tuple[Field, ...]] | None:
    """What a block gives its arguments to: its name, and the arguments that it declares."""
    ticket_type = analysis.ticket_type
    assert ticket_type is not None
    match node.spec.effect:
        case "action" if action := analysis.action(node):
            return action.name, action.arguments
        case "call":
            name = node.pick("operations")
            declared = {each.name: each.arguments for each in ticket_type.operations}
        case "delivery":
            name = node.pick("messages")
            declared = {each.name: each.fields for each in ticket_type.messages}
        case "child":
            name = node.pick("children")
            declared = {each.name: each.inputs for each in contract.types}
        case _:
            return None
    return (name, declared[name]) if name in declared else None


def _arguments(
    node: Node, owner: str, fields: tuple[Field, ...], analysis: Analysis, problems: Problems
) -> None:
    """Checks a block's chain of arguments against the fields that `owner` declares."""
    declared = {each.name: each for each in fields}
    given = set()
    for argument in arguments_of(node):
        if argument.broken:
            return
        name, value = argument.fields["NAME"], argument.values.get("VALUE")
        field = declared.get(name)
        if field is None:
            message = f"{quoted(owner)} has no argument {quoted(name)}."
            problems.error(argument, message, problems.did_you_mean(name, declared))
        elif name in given:
            problems.error(argument, f"The argument {quoted(name)} is given twice.", "Remove one.")
        elif field.type != "json" and (kind := analysis.kind(value)) not in ("any", field.type):
            message = f"{quoted(name)} must be {KIND_WORDS[field.type]}, not {KIND_WORDS[kind]}."
            problems.error(argument, message)
        else:
            _one_of(value, name, field.values, problems, problems.error)
        given.add(name)
    for name, field in declared.items():
        if name not in given and not field.optional:
            problems.error(
                node,
                f"{quoted(owner)} needs the argument {quoted(name)}.",
                "Plug an argument block into this one.",
            )


def _listed_values(node: Node, analysis: Analysis, picks: Names, problems: Problems) -> None:
    """Refuses a comparison with a text that the other side can never be, such as a misspelling."""
    a, b = node.values.get("A"), node.values.get("B")
    pairs = [(a, b), (b, a)] if node.fields["OP"] in _EQUALITIES else []
    held = _held(b, analysis) if node.fields["OP"] in ("in", "not in") else None
    items = (
        held.values.values() if held and held is not b and held.type == "lists_create_with" else ()
    )
    for one, other in [*pairs, *((a, each) for each in node.alternatives or items)]:
        # Through a variable it is no error, since stored workspaces must go on compiling.
        held_one, held_other = _held(one, analysis), _held(other, analysis)
        is_plain = held in (None, b) and (held_one, held_other) == (one, other)
        tell = problems.error if is_plain else problems.mistake
        one, other = held_one, held_other
        if one is None or one.broken:
            continue
        if source := one.spec.one_of:
            subject = _SUBJECTS.get(source) or _NOUNS.get(source, one.label)
            _one_of(other, f"The {subject}", ("", *picks[source]), problems, tell)
            if is_plain and other and other.type == "logic_null":
                problems.warn(other, f"The {subject} is never null.", "Compare it with empty text.")
        elif field := analysis.field(one):
            _one_of(other, field.name, field.values, problems, tell)


def _held(node: Node | None, analysis: Analysis) -> Node | None:
    """For a variable that just one block sets, the value there. Otherwise the block itself."""
    if node and not node.broken and node.type in GETS:
        name = node.fields["VAR"]
        match analysis.writers.get(name):
            case [only] if only.type in SETS and name not in analysis.parameters:
                return only.values.get("VALUE")
    return node


def _one_of(
    node: Node | None,
    name: str,
    values: tuple[str, ...],
    problems: Problems,
    tell: Callable[[Node, str, str], None],
) -> None:
    """Refuses a plain text block that says none of `values`. With no values, any text will do."""
    if not values or node is None or node.broken or node.type != "text":
        return
    if (text := node.fields["TEXT"]) not in values:
        tell(node, f"{name} is never {quoted(text)}.", problems.did_you_mean(text, values))
