"""Which effects a handler's blocks can have, so that the backend can refuse any other, and which
settings they read, so that it knows whom to wake."""

from typing import Literal

from blocks.contract import CANCEL, TicketType
from blocks.model import Effect
from codegen.analysis import Analysis
from codegen.checks.flow import Control
from codegen.diagnostics import Problems
from codegen.parser import parse
from codegen.tree import walk

Ability = tuple[Effect | Literal["event", "turn_down"], str]
"""A kind of effect, with the name of the message, the child's type or the event, if it has one."""


def abilities(text: str, ticket_type: TicketType | None) -> frozenset[Ability]:
    """What the blocks of a published workspace can do. Disabled and loose blocks do not count, nor
    do those of a function that is never called."""
    problems = Problems()
    workspace = parse(text, problems)
    analysis = Analysis(workspace, ticket_type)
    found: set[Ability] = set()
    for node in walk([*workspace.main, *(workspace.functions[f] for f in analysis.called())]):
        if node.spec.effect:
            found.add((node.spec.effect, node.pick("messages") or node.pick("children") or ""))
        found.update(("event", name) for name in node.picked("events"))
    if workspace.on_cancel:
        found.add(("event", CANCEL))
        if not any(map(Control(analysis, problems).ends, workspace.on_cancel.stacks["DO"])):
            found.add(("turn_down", ""))
    return frozenset(found)


def settings_read(text: str) -> frozenset[str]:
    """The settings that the blocks of a published workspace name."""
    workspace = parse(text, Problems())
    nodes = walk([*workspace.main, *workspace.functions.values()])
    return frozenset(name for node in nodes for name in node.picked("settings"))


def calendars_read(text: str) -> frozenset[str]:
    """The calendars that the blocks of a published workspace name."""
    nodes = parse(text, Problems()).nodes()
    return frozenset(name for node in nodes for name in node.picked("calendars"))
