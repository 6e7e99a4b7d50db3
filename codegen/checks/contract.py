"""A handler names only what its queue has: actions, arguments, refusals, fields and settings."""

from blocks.catalogue import Names, names
from blocks.contract import Action, Contract, TicketType, split_queue
from blocks.model import KIND_WORDS, Pick
from codegen.analysis import Analysis
from codegen.diagnostics import Problems, quoted
from codegen.tree import ACTIONS, Node, arguments_of

_NOUNS = {"context": "context field", "settings": "setting", "refusals": "refusal"}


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
        if node.type in ACTIONS:
            if action := _action(node, ticket_type, status, picks, problems):
                _arguments(node, action, analysis, problems)
        elif node.type == "logic_compare":
            _listed_values(node, analysis, picks, problems)
        for part in node.spec.parts:
            if isinstance(part, Pick) and part.source in _NOUNS:
                name, known = node.fields[part.name], picks[part.source]
                if name not in known:
                    owner = status if part.source == "refusals" else ticket_type.name
                    message = f"{owner} has no {_NOUNS[part.source]} {quoted(name)}."
                    problems.error(node, message, problems.did_you_mean(name, known))


def _action(
    node: Node, ticket_type: TicketType, status: str, picks: Names, problems: Problems
) -> Action | None:
    name = node.fields["ACTION"]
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


def _arguments(node: Node, action: Action, analysis: Analysis, problems: Problems) -> None:
    declared = {each.name: each for each in action.arguments}
    given = set()
    for argument in arguments_of(node):
        if argument.broken:
            return
        name, value = argument.fields["NAME"], argument.values.get("VALUE")
        field = declared.get(name)
        if field is None:
            message = f"{quoted(action.name)} has no argument {quoted(name)}."
            problems.error(argument, message, problems.did_you_mean(name, declared))
        elif name in given:
            problems.error(argument, f"The argument {quoted(name)} is given twice.", "Remove one.")
        elif field.type != "json" and (kind := analysis.kind(value)) not in ("any", field.type):
            message = f"{quoted(name)} must be {KIND_WORDS[field.type]}, not {KIND_WORDS[kind]}."
            problems.error(argument, message)
        else:
            _one_of(value, name, field.values, problems)
        given.add(name)
    for name, field in declared.items():
        if name not in given and not field.optional:
            problems.error(
                node,
                f"{quoted(action.name)} needs the argument {quoted(name)}.",
                "Plug an argument block into this one.",
            )


def _listed_values(node: Node, analysis: Analysis, picks: Names, problems: Problems) -> None:
    """A comparison with a misspelt value would be false for ever, and silently."""
    if node.fields["OP"] not in ("EQ", "NEQ"):
        return
    a, b = node.values.get("A"), node.values.get("B")
    for one, other in ((a, b), (b, a)):
        if one is None or one.broken:
            continue
        if one.type == "usher_refusal":
            _one_of(other, "The refusal code", ("", *picks["refusals"]), problems)
        elif one.type == "usher_context" and (field := analysis.context.get(one.fields["FIELD"])):
            _one_of(other, field.name, field.values, problems)


def _one_of(node: Node | None, name: str, values: tuple[str, ...], problems: Problems) -> None:
    if not values or node is None or node.broken or node.type != "text":
        return
    if (text := node.fields["TEXT"]) not in values:
        problems.error(
            node, f"{name} is never {quoted(text)}.", problems.did_you_mean(text, values)
        )
