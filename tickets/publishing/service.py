"""Publishing a workspace. The editor, `usher publish`, `migrate` and the test kit all come through
here. What can stop them is in `obstacles`, and rolling back in `reverting`.

A publish that nothing stops makes no version if it would change nothing, or if a shipped workspace
would replace a user's choice.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from blocks import toolbox
from blocks.contract import split_queue
from codegen import Compiled, CompileError, Diagnostic, compile_workspace
from codegen.diagnostics import Problems, refuse
from codegen.files import PythonFile, WorkspaceFile, load_file
from codegen.parser import parse
from codegen.tree import Node
from tickets import simulation
from tickets.declaring import registry
from tickets.engine import wake
from tickets.models import Note, Queue, Version
from tickets.publishing import (
    drafts,
    lineage,
    second_person,
    shipping,
    unapplied,
    undoing,
    versions,
)
from tickets.publishing.obstacles import (
    BrokenExample,
    DraftChanged,
    ExamplesUnchecked,
    HasErrors,
    HasMistakes,
    HasUnapplied,
    NeedsSecondPerson,
    NotAHandler,
    Obstacle,
    Replaced,
    SameQueue,
)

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
    needs_second_person: bool = False
    """It is held to that rule, where the installation has it."""
    shipped: bool = False
    """The workspace comes with an app, and gives way to whatever a user has chosen."""


EDITOR = Channel(
    checks_examples=True,
    refuses_mistakes=True,
    in_web_server=True,
    from_draft=True,
    needs_second_person=True,
)
COMMAND = Channel(checks_examples=True, needs_second_person=True)
# A broken example must not stop a deployment. `usher codegen --check` finds it beforehand.
MIGRATE = Channel(shipped=True)
# A test may publish a wrong handler on purpose, to see what it does.
KIT = Channel()


@dataclass(frozen=True)
class Submission:
    """A workspace that someone wants to publish."""

    workspace: str | Path
    """Its JSON, or a file of JSON or Python."""
    name: str = ""
    """By default the file's stem or, with no file, the name that the queue's handler has."""
    queue: str | None = None
    """If given with JSON, a handler of any other queue is an error."""
    seen: Seen = "any"
    revision: int | None = None
    """The revision that the queue's draft had when the person looked, if that matters."""
    drawn_by: Sequence[str] = ()
    """By default the authors of the queue's draft, if this is it and comes from the editor."""
    is_apps_file: bool = False
    """It is the very file that `migrate` publishes, so its queue follows it from now on."""

    @property
    def given_name(self) -> str:
        stem = self.workspace.stem if isinstance(self.workspace, Path) else ""
        return (self.name or stem)[:MAX_NAME]


@dataclass
class Findings:
    """What was found about one submission, and what became of it."""

    submission: Submission
    compiled: Compiled | None = None
    examples: list[simulation.ExampleResult] = field(default_factory=list)
    obstacles: list[Obstacle] = field(default_factory=list)
    drawn_by: list[str] = field(default_factory=list)
    """Found once its queue is locked. Empty if it is not known."""
    version: Version | None = None
    """The version that it became, if any."""
    file: WorkspaceFile | None = None
    lost_pins: list[str] = field(default_factory=list)
    """Warnings of the queue's pins and acknowledgements that those beside the Python lack."""
    held_back: shipping.Remark | None = None
    """Why a shipped file that has changed became no version."""
    follows_again: bool = False
    """Whether this has handed its queue back to the app's file."""

    @property
    def python(self) -> PythonFile | None:
        return self.file if isinstance(self.file, PythonFile) else None

    @property
    def queue(self) -> str | None:
        return self.compiled.queue if self.compiled else None

    @property
    def text(self) -> str:
        assert self.compiled is not None
        return self.compiled.text

    @property
    def candidate(self) -> lineage.Candidate:
        return self.python or self.text


def publish(
    submissions: Sequence[Submission], channel: Channel, *, author: str, note: str = ""
) -> list[Findings]:
    """Make each workspace the active version of its queue, or none if any has an obstacle."""
    found = examine_all(submissions, channel)
    publish_examined(found, channel, author=author, note=note)
    return found


def publish_examined(found: list[Findings], channel: Channel, *, author: str, note: str) -> None:
    """The second half of `publish`, for a caller that has more to write in its transaction. The
    first half is slow, and so stays outside."""
    if any(each.obstacles for each in found):
        return
    with transaction.atomic():
        locked = lock_as_seen(found, channel)
        for queue, each in locked:
            is_held = channel.needs_second_person and not versions.holds(queue.active, each.text)
            if is_held and second_person.bars(each.drawn_by, author):
                each.obstacles.append(NeedsSecondPerson())
        if not any(each.obstacles for each in found):
            for queue, each in locked:
                each.version = _make_version(queue, each, channel, author, note)
            made = [(queue, each.version) for queue, each in locked if each.version]
            for queue, version in made:
                # What apps ship arrives at once without belonging together.
                together = [it for _, it in made if it != version and not channel.shipped]
                activate(queue, version, "publish", author, note, together)
                if channel.from_draft:
                    drafts.clear_if_same(version, author)
                    drafts.go_on_from(version)
            for queue, each in locked:
                if channel.shipped or each.submission.is_apps_file:
                    _note_file(queue, each, author)


def _note_file(queue: Queue, found: Findings, author: str) -> None:
    """Record whether a locked queue now runs what its app's file says."""
    if (file := found.file) is None:
        return
    if queue.active and (
        versions.holds(queue.active, found.text) or shipping.says(file, queue.active)
    ):
        found.follows_again = shipping.follow(queue.active, author)
    elif remark := shipping.held_back(queue.name, queue.active, file):
        found.held_back = remark
        shipping.hold(queue.name, file, author)


def lock_as_seen(found: list[Findings], channel: Channel) -> list[tuple[Queue, Findings]]:
    """Lock the queues of sound submissions, and add what has changed since the person looked."""
    # Queues are locked in the order of their names, so that two publishes cannot deadlock.
    by_queue = {each.queue: each for each in found if each.queue}
    locked = [(versions.lock(name), by_queue[name]) for name in sorted(by_queue)]
    for queue, each in locked:
        given = each.submission
        # Someone who has published the same file meanwhile has left nothing to lose.
        if not (each.python and versions.holds(queue.active, each.text)):
            each.obstacles += replaced(queue, given.seen)
        each.obstacles += draft_changed(queue.name, each.text, given.revision)
        each.drawn_by = list(given.drawn_by)
        if channel.from_draft and not each.drawn_by:
            each.drawn_by = drawn_by(queue.name, each.text)
    return locked


def examine_all(submissions: Sequence[Submission], channel: Channel) -> list[Findings]:
    found = [examine(submission, channel) for submission in submissions]
    by_queue: dict[str, Findings] = {}
    for each in found:
        if each.queue and (first := by_queue.setdefault(each.queue, each)) is not each:
            each.obstacles.append(SameQueue(first.submission.workspace))
    return found


def examine(submission: Submission, channel: Channel) -> Findings:
    """Compile a submission, once, and find the obstacles that need no lock. It writes nothing."""
    found, source = Findings(submission), submission.workspace
    try:
        if isinstance(source, str):
            found.compiled = compile_for(submission.queue, source)
        else:
            file = found.file = load_file(source, registry.contract())
            found.compiled = file.compiled
            if isinstance(file, PythonFile):
                _apply_python(file, found, channel)
        if channel.shipped and unapplied.of(found.text):
            found.compiled = compile_for(None, unapplied.without(found.text))
    except CompileError as error:
        found.obstacles.append(HasErrors(error))
        return found
    if found.compiled.queue is None:
        found.obstacles.append(NotAHandler())
    elif unapplied.of(found.text):
        why = "The editor's Python tab has text that is not applied to the blocks."
        found.obstacles.append(HasUnapplied(refuse(why, "Apply it or discard it there.")))
    elif channel.refuses_mistakes and (
        mistakes := simulation.mistakes(found.compiled, apart=channel.in_web_server)
    ):
        found.obstacles.append(HasMistakes(CompileError(each.for_editor() for each in mistakes)))
    elif channel.checks_examples:
        try:
            found.examples = simulation.check_examples(found.compiled, apart=channel.in_web_server)
        except (CompileError, simulation.SimulationError) as error:
            found.obstacles.append(ExamplesUnchecked(error))
        found.obstacles += map(BrokenExample, simulation.complaints(found.examples))
    return found


def _apply_python(file: PythonFile, found: Findings, channel: Channel) -> None:
    """Keep what authors have arranged and pinned in the version that the Python replaces."""
    if not found.queue or not (base := versions.active_or_withdrawn(found.queue)):
        return
    try:
        found.compiled = lineage.applied(file, base)
    except CompileError:
        if channel.shipped and not shipping.follows(found.queue, versions.active(found.queue)):
            return  # It gives way to that version.
        raise
    found.lost_pins = list(undoing.of_pins(found.text, base))
    # What is pinned in a version that becomes active meanwhile would be lost with no word. A
    # shipped handler never replaces such a version.
    if found.submission.seen == "any" and not channel.shipped:
        seen = base.number if base.queue.active_id == base.pk else None
        found.submission = replace(found.submission, seen=seen)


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


def draft_changed(queue: str, workspace: str, revision: int | None) -> list[Obstacle]:
    """The obstacle, if any, that the draft is neither at the revision that was seen, nor this very
    workspace."""
    draft = drafts.current(queue)
    if revision in (None, draft.revision) or drafts.holds(draft, workspace):
        return []
    return [DraftChanged(draft)]


def drawn_by(queue: str, workspace: str) -> list[str]:
    """The authors of the queue's draft, if this workspace is that draft."""
    return drafts.authors(queue) if drafts.holds(drafts.current(queue), workspace) else []


def _make_version(
    queue: Queue, found: Findings, channel: Channel, author: str, note: str
) -> Version | None:
    """Store a new version of a locked queue.

    There is none if the workspace is the active version already. Nor is there if it is shipped, and
    would undo a user's publish, rollback or withdrawal.
    """
    compiled, submission = found.compiled, found.submission
    assert compiled is not None
    if versions.holds(queue.active, compiled.text):
        return None
    # Web processes of the last release could not read a version that has only new names.
    if channel.shipped and versions.means(queue.active, compiled.text):
        return None
    if channel.shipped and not shipping.may_replace(queue.name, queue.active, found.file):
        return None
    name = submission.given_name or versions.handler_name(queue.name, queue.active)
    return Version.objects.create(
        queue=queue,
        number=queue.versions.aggregate(last=Max("number", default=0))["last"] + 1,
        name=name[:MAX_NAME],
        workspace=compiled.text,
        digest=compiled.digest,
        capabilities=sorted(compiled.capabilities),
        shipped=channel.shipped,
        author=author,
        drawn_by=found.drawn_by,
        note=note,
        created_at=timezone.now(),
    )


def activate(
    queue: Queue,
    version: Version,
    action: str,
    author: str,
    note: str,
    together: Sequence[Version] = (),
) -> None:
    """Make this the version that a locked queue runs, record why, and wake its tickets."""
    queue.active = version
    queue.save(update_fields=("active",))
    others = {"together": [each.pk for each in together]} if together else {}
    Note.objects.create(
        queue=queue,
        action=action,
        arguments={"version": version.number, **others},
        text=note,
        actor=author,
        at=timezone.now(),
    )
    type_name, status = split_queue(queue.name)
    wake(registry.get(type_name), statuses=[status])
