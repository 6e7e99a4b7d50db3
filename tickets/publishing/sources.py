"""The workspaces of a ticket type's handlers: those that apps ship, or the active versions."""

from dataclasses import dataclass
from pathlib import Path

from blocks.contract import split_queue
from codegen import CompileError, compile_workspace, read_workspace
from codegen.canonical import with_ids
from codegen.diagnostics import refuse
from tickets.declaring import registry
from tickets.errors import TicketError, require_known
from tickets.models import Queue
from tickets.publishing.shipped import shipped_workspaces


@dataclass(frozen=True)
class Source:
    name: str
    queue: str
    text: str
    """Each of its blocks has an id."""

    @property
    def type(self) -> str:
        return split_queue(self.queue)[0]


def from_file(path: Path) -> Source:
    """Raises `TicketError`, with the compiler's report."""
    try:
        text = read_workspace(path)
        if (queue := compile_workspace(text, registry.contract()).queue) is None:
            raise refuse("This workspace is a plain program.", "Put it in a handler block.")
    except CompileError as error:
        raise TicketError("compile_error", error.report(path)) from None
    return Source(path.stem, queue, with_ids(text))


def shipped() -> dict[str, Source]:
    """By queue. It needs no database."""
    return {each.queue: each for each in (from_file(s.path) for s in shipped_workspaces())}


def published(type_name: str = "") -> dict[str, Source]:
    rows = Queue.objects.filter(name__in=registry.queues()).select_related("active")
    return {
        row.name: Source(row.active.name, row.name, with_ids(row.active.workspace))
        for row in rows.filter(name__startswith=type_name and f"{type_name}:")
        if row.active
    }


def choose(draft: Source | None, type_name: str, active: bool) -> tuple[str, list[Source]]:
    """What a command line names: a type, if any, and the shipped or active handlers, with a draft
    in place of its queue's. Raises `TicketError`."""
    if type_name:
        require_known("ticket type", [type_name], [each.name for each in registry.contract().types])
    handlers = published() if active else shipped()
    if draft:
        if type_name and draft.type != type_name:
            message = f"The file handles {draft.queue}, which is not of {type_name}."
            raise TicketError("wrong_type", message)
        handlers[draft.queue], type_name = draft, draft.type
    return type_name, list(handlers.values())
