"""Publishing a workspace. The editor, `usher publish`, `migrate` and the test kit all come through
here. Rolling back is in `reverting`.

What can stop a publish is an `Obstacle`:

| Obstacle            | Stops                                                  |
|---------------------|--------------------------------------------------------|
| `HasErrors`         | every publish, and a rollback                          |
| `HasMistakes`       | a publish from the editor                              |
| `NotAHandler`       | every publish                                          |
| `BrokenExample`     | a publish from the editor or the command               |
| `ExamplesUnchecked` | a publish from the editor or the command               |
| `SameQueue`         | a publish of several workspaces at once                |
| `Replaced`          | a publish or a rollback that names the version it saw  |

Nothing else does. Warnings, the checks of the ticket type, and keys that lack a capability are
only shown, by `review`. Permissions are for the caller to check.

A publish that nothing stops makes no version if it would change nothing, or if a shipped workspace
would replace a user's choice.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from blocks import toolbox
from blocks.contract import split_queue
from codegen import Compiled, CompileError, Diagnostic, compile_workspace, read_workspace
from codegen.diagnostics import Problems
from codegen.parser import parse
from codegen.tree import Node
from tickets import simulation
from tickets.declaring import registry
from tickets.engine import wake
from tickets.errors import Stale, TicketError
from tickets.models import Note, Queue, Version
from tickets.publishing import drafts, versions

MAX_NAME = 200

Seen = int | Literal["any"] | None
"""The number of the active version that a person saw, or None if they saw a queue with none."""


@dataclass(frozen=True)
class Channel:
    """Where a publish comes from, which decides the rules that it is held to."""

    checks_examples: bool = False
    refuses_mistakes: bool = False
    """Other channels only warn of them, since they must install workspaces of earlier releases."""
    in_web_server: bool = False
    """The examples must then run in a process of their own."""
    from_draft: bool = False
    """The workspace is the queue's draft, which then has no changes left."""
    shipped: bool = False
    """The workspace comes with an app, and gives way to whatever a user has chosen."""


EDITOR = Channel(checks_examples=True, refuses_mistakes=True, in_web_server=True, from_draft=True)
COMMAND = Channel(checks_examples=True)
# A broken example must not stop a deployment. `usher codegen --check` finds it beforehand.
MIGRATE = Channel(shipped=True)
# A test may publish a wrong handler on purpose, to see what it does.
KIT = Channel()


@dataclass(frozen=True)
class Submission:
    """A workspace that someone wants to publish."""

    workspace: str | Path
    """Its JSON, or the file that has it."""
    name: str = ""
    """By default the file's stem or, with no file, the name that the queue's handler has."""
    queue: str | None = None
    """If given, a handler of any other queue is an error."""
    seen: Seen = "any"


@dataclass(frozen=True)
class HasErrors:
    """The file cannot be read, or the workspace does not compile."""

    error: CompileError


@dataclass(frozen=True)
class HasMistakes(HasErrors):
    """The workspace compiles, but has mistakes such as an empty socket. `error` lists them."""


@dataclass(frozen=True)
class NotAHandler:
    """The workspace is a plain program, so it has no queue."""


@dataclass(frozen=True)
class BrokenExample:
    """The blocks no longer do what an example that is pinned in the workspace expects."""

    example: simulation.ExampleResult


@dataclass(frozen=True)
class ExamplesUnchecked:
    """The pinned examples cannot be read, or running them gave no result."""

    error: CompileError | simulation.SimulationError


@dataclass(frozen=True)
class SameQueue:
    """An earlier submission of the same publish handles this queue too."""

    other: Submission


@dataclass(frozen=True)
class Replaced:
    """Another version has become active since the person looked."""

    active: Version | None


Obstacle = HasErrors | NotAHandler | BrokenExample | ExamplesUnchecked | SameQueue | Replaced


@dataclass
class Findings:
    """What was found about one submission, and what became of it."""

    submission: Submission
    compiled: Compiled | None = None
    examples: list[simulation.ExampleResult] = field(default_factory=list)
    obstacles: list[Obstacle] = field(default_factory=list)
    version: Version | None = None
    """The version that it became, if any."""

    @property
    def queue(self) -> str | None:
        return self.compiled.queue if self.compiled else None


def publish(
    submissions: Sequence[Submission], channel: Channel, *, author: str, note: str = ""
) -> list[Findings]:
    """Make each workspace the active version of its queue, or none if any has an obstacle."""
    found = [examine(submission, channel) for submission in submissions]
    by_queue: dict[str, Findings] = {}
    for each in found:
        if each.queue and (first := by_queue.setdefault(each.queue, each)) is not each:
            each.obstacles.append(SameQueue(first.submission))
    if any(each.obstacles for each in found):
        return found
    with transaction.atomic():
        # Queues are locked in the order of their names, so that two publishes cannot deadlock.
        locked = [(versions.lock(name), each) for name, each in sorted(by_queue.items())]
        for queue, each in locked:
            each.obstacles += replaced(queue, each.submission.seen)
        if not any(each.obstacles for each in found):
            for queue, each in locked:
                each.version = _make_version(queue, each, channel, author, note)
    return found


def examine(submission: Submission, channel: Channel) -> Findings:
    """Compile a submission, once, and find the obstacles that need no lock. It writes nothing."""
    found, source = Findings(submission), submission.workspace
    try:
        text = read_workspace(source) if isinstance(source, Path) else source
        found.compiled = compile_for(submission.queue, text)
    except CompileError as error:
        found.obstacles.append(HasErrors(error))
        return found
    if found.compiled.queue is None:
        found.obstacles.append(NotAHandler())
    elif channel.refuses_mistakes and (mistakes := found.compiled.mistakes):
        found.obstacles.append(HasMistakes(CompileError(each.for_editor() for each in mistakes)))
    elif channel.checks_examples:
        try:
            found.examples = simulation.check_examples(found.compiled, apart=channel.in_web_server)
        except (CompileError, simulation.SimulationError) as error:
            found.obstacles.append(ExamplesUnchecked(error))
        found.obstacles += (BrokenExample(each) for each in found.examples if each.difference)
    return found


def as_error(obstacle: Obstacle) -> Exception:
    """An obstacle as an exception with a plain message, for a caller with no words of its own."""
    match obstacle:
        case HasErrors(error):
            return error
        case ExamplesUnchecked(failure):
            return failure
        case NotAHandler():
            return TicketError("not_a_handler", "This workspace has no handler block, so no queue.")
        case BrokenExample(example):
            return TicketError("broken_example", example.complaint)
        case SameQueue():
            return TicketError("same_queue", "Another of the workspaces handles this queue too.")
        case Replaced(None):
            return Stale("replaced", "The handler was withdrawn meanwhile. Look at it again first.")
        case Replaced(active):
            return Stale("replaced", f"{active} became active meanwhile. Look at it again first.")


def compile_for(queue: str | None, workspace: str) -> Compiled:
    """Compile a workspace against the declared types. Raises `CompileError`, also for a sound
    workspace that is not the handler of `queue`, if that is given."""
    try:
        compiled = compile_workspace(workspace, registry.contract())
    except CompileError:
        if queue:
            # A wrong handler block causes many other errors, so it is the one to report.
            _require_handler_of(queue, parse(versions.present(workspace), Problems()).root)
        raise
    if queue:
        _require_handler_of(queue, compiled.analysis.workspace.root)
    return compiled


def _require_handler_of(queue: str, root: Node | None) -> None:
    if root is None:
        suggestion = "Reload the page to get one, and put these blocks in it."
        raise CompileError([Diagnostic("error", "There is no handler block.", suggestion)])
    if any(root.fields[name] != queue for name in toolbox.root(queue)["fields"]):
        message, suggestion = f"This editor is for {queue}.", "Pick that in this block."
        raise CompileError(
            [Diagnostic("error", message, suggestion, root.id, root.label, root.type)]
        )


def replaced(queue: Queue, seen: Seen) -> list[Obstacle]:
    """The obstacle, if any, that a locked queue's active version is not the one that was seen."""
    number = queue.active.number if queue.active else None
    return [] if seen in ("any", number) else [Replaced(queue.active)]


def _make_version(
    queue: Queue, found: Findings, channel: Channel, author: str, note: str
) -> Version | None:
    """Store and activate a new version of a locked queue.

    There is none if the workspace is the active version already. Nor is there if it is shipped, and
    a user has published their own, rolled back or withdrawn: an upgrade must not undo that.
    """
    compiled, submission = found.compiled, found.submission
    assert compiled is not None
    if versions.holds(queue.active, compiled.text):
        return None
    # Web processes of the last release could not read a version that has only new names.
    if channel.shipped and versions.means(queue.active, compiled.text):
        return None
    latest_shipped = queue.versions.filter(shipped=True).order_by("id")
    is_withdrawn = queue.active is None and queue.versions.exists()
    if channel.shipped and (is_withdrawn or queue.active != latest_shipped.last()):
        return None
    stem = submission.workspace.stem if isinstance(submission.workspace, Path) else ""
    name = submission.name or stem or versions.handler_name(queue.name, queue.active)
    version = Version.objects.create(
        queue=queue,
        number=queue.versions.aggregate(last=Max("number", default=0))["last"] + 1,
        name=name[:MAX_NAME],
        workspace=compiled.text,
        digest=compiled.digest,
        capabilities=sorted(compiled.capabilities),
        shipped=channel.shipped,
        author=author,
        note=note,
        created_at=timezone.now(),
    )
    activate(queue, version, "publish", author, note)
    if channel.from_draft:
        drafts.clear_if_same(version, author)
    return version


def activate(queue: Queue, version: Version, action: str, author: str, note: str) -> None:
    """Make this the version that a locked queue runs, record why, and wake its tickets."""
    queue.active = version
    queue.save(update_fields=("active",))
    Note.objects.create(
        queue=queue,
        action=action,
        arguments={"version": version.number},
        text=note,
        actor=author,
        at=timezone.now(),
    )
    type_name, status = split_queue(queue.name)
    wake(registry.get(type_name), statuses=[status])
