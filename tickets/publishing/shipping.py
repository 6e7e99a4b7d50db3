"""When an app's file may take the place of what its queue runs.

A queue follows its file while it runs what the file last said. A person's publish, rollback or
withdrawal ends that, until the file is seen to say what is live. A note records that, and the
version is not marked as shipped, so the `migrate` of a release that reads no such note leaves it.

The `migrate` of an older release of the app may run at any time. So a file from before a person's
choice never replaces it, even when the queue follows again.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from shlex import quote

from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from codegen import CompileError
from codegen.canonical import canonical
from codegen.files import PythonFile, WorkspaceFile, is_python
from tickets.declaring import registry
from tickets.models import Note, Version
from tickets.publishing import lineage, unapplied, undoing, versions

FOLLOWS, HELD = "follow file", "hold file"
"""The actions of the notes that a file says what is live, and that one was held back."""


@dataclass(frozen=True)
class Remark:
    text: str
    fix: str

    def __str__(self) -> str:
        return f"{self.text} {self.fix}"


def follows(queue: str, active: Version | None) -> bool:
    """Whether the queue runs what its file last said, or has never had a handler."""
    return active == _last_said(queue) if active else not _versions(queue).exists()


def may_replace(queue: str, active: Version | None, file: WorkspaceFile | None) -> bool:
    return follows(queue, active) and not (file and _is_from_before(queue, file))


def says(file: WorkspaceFile, version: Version | None) -> bool:
    """Whether the file would change nothing if that version were the active one."""
    if version is None:
        return False
    with suppress(CompileError):
        own = lineage.applied(file, version) if isinstance(file, PythonFile) else file.compiled
        return versions.same(unapplied.without(version.workspace), unapplied.without(own.text))
    return False


def follow(active: Version, author: str) -> bool:
    """Note that the file of a locked queue says what is live. Returns whether that is news."""
    if follows(active.queue_id, active):
        return False
    newest = _versions(active.queue_id).aggregate(pk=Max("pk"))["pk"]
    text = "The app's file says this version, so migrate publishes its next change."
    _note(active.queue_id, FOLLOWS, author, text, version=active.number, newest=newest)
    return True


def hold(queue: str, file: WorkspaceFile, author: str) -> None:
    """Note that a file was not published on a locked queue, to know it again."""
    if not _was_held(queue, file):
        text = f"{file.path.name} has changed, but would undo a person's choice."
        _note(queue, HELD, author, text, file=_fingerprint(file))


def held_back(queue: str, active: Version | None, file: WorkspaceFile) -> Remark | None:
    """Why `migrate` does not publish the file, if it has a change that is not live."""
    if may_replace(queue, active, file) or says(file, active) or says(file, _last_said(queue)):
        return None
    held, publish = f"{file.path} is held back", f"run `usher publish {quote(str(file.path))}`"
    last = versions.last_switch(queue)
    reversal = undoing.told(last) if last and last.action in versions.REVERSALS else ""
    if active is None:
        why = f"{held}: the handler of {queue} is withdrawn. {reversal}".rstrip()
        return Remark(why, f"To bring it back, {publish}. Otherwise remove the file.")
    if follows(queue, active):
        why = f"it dates from before a person's change to {queue}, and may undo that in {active}."
        return Remark(f"{held}: {why}", f"If it is not just an older release's, {publish}.")
    why = reversal or f"{active.author} published {active}."
    return Remark(
        f"{held}: it has changed, but a person chose what {queue} runs. {why}",
        f"To replace v{active.number}, {publish}. {how_to_merge(file.path)}",
    )


def how_to_merge(path: Path) -> str:
    export = "usher export NEW_FOLDER" + (" --python" if is_python(path) else "")
    return f"To keep the changes of both, first run `{export}`, and merge its copy into this file."


def left_behind(shipped: Collection[str | None]) -> Iterator[Remark]:
    """The live handlers whose files are gone. `shipped` has the queues that still have one."""
    others = Version.objects.active().filter(queue__in=set(registry.queues()) - set(shipped))
    for active in others.defer("workspace").order_by("queue"):
        if follows(active.queue_id, active):
            yield Remark(
                f"No app has a file for {active.queue_id} any more, but {active} stays live.",
                "Put the file back. Or, in the editor, publish a version of your own, or withdraw"
                " it if the status can do without a handler.",
            )


def _versions(queue: str) -> QuerySet[Version]:
    # The checks before `migrate` ask too, when the table may still be that of release 0.1.0.
    return Version.objects.filter(queue=queue).defer("drawn_by").order_by("-pk")


def _followed(queue: str) -> tuple[Version | None, int]:
    """The version that the file was last noted to say, and the id of the newest at that time."""
    note = Note.objects.filter(queue=queue, action=FOLLOWS).order_by("pk").last()
    if note is None:
        return None, 0
    version = _versions(queue).filter(number=note.arguments["version"]).first()
    return version, note.arguments["newest"]


def _last_said(queue: str) -> Version | None:
    followed, newest = _followed(queue)
    return _versions(queue).filter(shipped=True, pk__gt=newest).first() or followed


def _is_from_before(queue: str, file: WorkspaceFile) -> bool:
    """Whether the file was held back once, or is a version that a person has moved on from."""
    followed, newest = _followed(queue)
    if says(file, followed):
        return False
    passed = _versions(queue).filter(Q(shipped=False) | Q(pk__lte=newest))
    likely = [*passed.filter(digest=file.compiled.digest), *passed[: lineage.CANDIDATES]]
    return _was_held(queue, file) or any(says(file, each) for each in likely)


def _was_held(queue: str, file: WorkspaceFile) -> bool:
    held = Note.objects.filter(queue=queue, action=HELD)
    return held.exists() and held.filter(arguments__file=_fingerprint(file)).exists()


def _fingerprint(file: WorkspaceFile) -> str:
    return f"sha256:{sha256(canonical(file.compiled.text).encode()).hexdigest()}"


def _note(queue: str, action: str, actor: str, text: str, **arguments: int | str) -> None:
    Note.objects.create(
        queue_id=queue,
        action=action,
        arguments=arguments,
        text=text,
        actor=actor,
        at=timezone.now(),
    )
