"""Where workspaces are found: in the installed apps, in a named file, or among active versions."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from django.apps import AppConfig, apps

from blocks.contract import split_queue
from codegen import Compiled, CompileError, compile_workspace
from codegen.canonical import with_ids
from codegen.diagnostics import refuse
from codegen.files import PythonFile, load_file
from tickets.declaring import registry
from tickets.errors import TicketError, require_known
from tickets.models import Version

HANDLER_HAS = 'A handler has QUEUE = "type:STATUS" and `async def handle(ticket)`.'


@dataclass(frozen=True)
class Shipped:
    """A workspace that comes with an app."""

    name: str
    path: Path
    generated: Path
    """Where its Python is committed for review."""


@dataclass(frozen=True)
class Source:
    """A handler's workspace, for a command that simulates or draws it."""

    name: str
    queue: str
    text: str
    """Every block here has an id, since a scenario's path is made of those."""
    file: PythonFile | None = None

    @property
    def type(self) -> str:
        return split_queue(self.queue)[0]

    @cached_property
    def compiled(self) -> Compiled:
        if self.file:
            return self.file.compiled
        return compile_workspace(self.text, registry.contract())


def shipped_workspaces() -> list[Shipped]:
    """The files in each app's `workspaces/`, with their Python in its `generated/`. An `AppConfig`
    may name other folders, as `usher_workspaces` and `usher_generated`."""
    found = []
    for app in apps.get_app_configs():
        workspaces = Path(getattr(app, "usher_workspaces", Path(app.path, "workspaces")))
        for path in sorted(workspaces.glob("[!.]*.json")):
            found.append(Shipped(path.stem, path, _generated(app) / f"{path.stem}.py"))
    return found


def generated_folders() -> list[Path]:
    """Every app's folder for generated Python, even if its last workspace has been deleted."""
    return [_generated(app) for app in apps.get_app_configs()]


def from_file(path: Path) -> Source:
    """The handler in a file. Raises `TicketError`, with the compiler's report."""
    try:
        # Errors are found before ids are added, so that no message names an id that the file lacks.
        file = load_file(path, registry.contract())
        if (queue := file.compiled.queue) is None:
            if isinstance(file, PythonFile):
                raise refuse("This is a plain program.", HANDLER_HAS)
            raise refuse("This workspace is a plain program.", "Put it in a handler block.")
    except CompileError as error:
        raise TicketError("compile_error", error.report(path)) from None
    python = file if isinstance(file, PythonFile) else None
    return Source(path.stem, queue, with_ids(file.compiled.text), python)


def shipped() -> dict[str, Source]:
    """The handlers that apps ship, by queue. It needs no database."""
    return {each.queue: each for each in (from_file(s.path) for s in shipped_workspaces())}


def published() -> dict[str, Source]:
    """The active versions, by queue."""
    active = Version.objects.active().filter(queue__in=registry.queues()).order_by("queue")
    return {v.queue_id: Source(v.name, v.queue_id, with_ids(v.workspace)) for v in active}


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


def _generated(app: AppConfig) -> Path:
    return Path(getattr(app, "usher_generated", Path(app.path, "generated")))
