"""No socket is empty, unless its block gives that a meaning."""

from blocks.model import KIND_WORDS, Value
from codegen.analysis import Analysis
from codegen.diagnostics import Problems
from codegen.tree import Node

_NAMES = {
    **dict.fromkeys(("IF", "BOOL", "CONDITION"), "condition"),
    **dict.fromkeys(("NUM", "NUMBER_TO_CHECK", "DELTA"), "number"),
    **dict.fromkeys(("STRING", "SUB"), "text"),
    "A": "first",
    "B": "second",
    "ADD": "item",
    "ARG": "input",
    "AT": "position",
    "AT1": "first position",
    "AT2": "last position",
    "DELIM": "delimiter",
}
"""What a message calls a socket, where its own name would tell an author nothing."""


def check_sockets(analysis: Analysis, problems: Problems) -> None:
    for node in analysis.workspace.nodes():
        if node.broken or not (empty := gaps(node)):
            continue
        for name in empty:
            if node.sockets[name].required:
                problems.error(node, *_complaint(node, [name]))
        if others := [name for name in empty if not node.sockets[name].required]:
            problems.mistake(node, *_complaint(node, others))


def gaps(node: Node) -> list[str]:
    """The names of a block's empty sockets that should be filled."""
    return [n for n, each in node.sockets.items() if n not in node.values and not each.optional]


def wanted(socket: Value) -> str:
    return " or ".join(KIND_WORDS[kind] for kind in socket.accepts) or "a value"


def _complaint(node: Node, names: list[str]) -> tuple[str, str]:
    """One message for a block, which may have thousands of sockets."""
    socket = node.sockets[names[0]]
    name = _NAMES.get(socket.name, socket.name.lower())
    which = f"{name} socket"
    if socket.repeated and node.items > 1:
        which = f"socket for {name} {int(names[0].removeprefix(socket.name)) + 1}"
    more = {1: "", 2: ", and so is another"}.get(len(names), f", and so are {len(names) - 1} more")
    what = "a condition" if socket.accepts == ("boolean",) else wanted(socket)
    return f"Its {which} is empty{more}.", f"Plug in {what}."
