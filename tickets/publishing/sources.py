"""Where workspaces are found: in the installed apps, in a named file, or among active versions."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from django.apps import AppConfig, apps

from blocks.contract import split_queue
from codegen import Compiled, CompileError, compile_workspace
from codegen.canonical import with_ids
from codegen.diagnostics import refuse
from codegen.files import PythonFile, WorkspaceFile, is_generated, is_python, list_folder, load_file
from tickets.declaring import registry
from tickets.errors import TicketError, require_known
from tickets.models import Version

HANDLER_HAS = 'A handler has QUEUE = "type:STATUS" and `async def handle(ticket)`.'


@dataclass(frozen=True)
class Shipped:
    """A handler that comes with an app."""

    name: str
    path: Path
    generated: Path | None
    """Where its Python is committed for review. None if it is Python itself."""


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
        workspaces, generated = _workspaces(app), _generated(app)
        for path in list_folder(workspaces).handlers:
            if not is_python(path):
                found.append(Shipped(path.stem, path, generated / f"{path.stem}.py"))
            # Where the two folders are one, that is what a deleted workspace has left behind.
            elif not (workspaces == generated and is_generated(path)):
                found.append(Shipped(path.stem, path, None))
    return found


def shipped_files() -> Iterator[WorkspaceFile]:
    """Those that have no errors. Of several for one queue, the last is the one that counts."""
    for each in shipped_workspaces():
        with suppress(CompileError):
            yield load_file(each.path, registry.contract())


def shipped_by_queue() -> dict[str, WorkspaceFile]:
    """The sound file that `migrate` takes for each queue."""
    return {file.compiled.queue: file for file in shipped_files() if file.compiled.queue}


def is_apps_folder(folder: Path) -> bool:
    return any(folder.resolve() == _workspaces(app).resolve() for app in apps.get_app_configs())


def doubled(shipped: list[Shipped]) -> list[str]:
    """A line for each Python handler whose queue has another file in the same folder. Two
    workspaces are let pass, as release 0.1.0 let them."""
    folders = {each.path.parent for each in shipped if is_python(each.path)}
    first: dict[tuple[Path, str | None], Path] = {}
    lines = []
    for path in (each.path for each in shipped if each.path.parent in folders):
        with suppress(CompileError):
            queue = load_file(path, registry.contract()).compiled.queue
            other = first.setdefault((path.parent, queue), path)
            if queue and other != path and (is_python(path) or is_python(other)):
                lines.append(f"{path}: {other} handles {queue} too. Remove one.")
    return lines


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


def _workspaces(app: AppConfig) -> Path:
    return Path(getattr(app, "usher_workspaces", Path(app.path, "workspaces")))


def _generated(app: AppConfig) -> Path:
    return Path(getattr(app, "usher_generated", Path(app.path, "generated")))
