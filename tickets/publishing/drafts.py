"""Opening and writing a queue's draft. Each write names the revision that its user saw, and leaves
a revision of its own."""

import json
from contextlib import suppress
from typing import Annotated, Literal

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from msgspec import Meta, Struct

from blocks import toolbox
from codegen import CompileError
from codegen.canonical import canonical
from tickets import simulation
from tickets.diagnosis import words
from tickets.errors import Stale, TicketError
from tickets.models import Draft, Pass, Revision, Version
from tickets.publishing import lineage, revisions, unapplied, versions

Id = Annotated[int, Meta(ge=0, lt=2**31)]
Tab = Annotated[str, Meta(pattern=r"\A[\w-]{1,64}\Z")]
Kind = Revision.Kind


class Opened(Struct):
    """What an author starts from: the draft, or with none the active version."""

    workspace: str
    revision: int
    base: int | None
    changed: bool
    active: int | None
    """The active version's number. `base` is that of the version that the draft was begun from."""


class Replaced(Struct):
    draft: Opened
    replaced: bool
    """False if the draft was the same already."""
    back: int | None
    """The id of the revision that has the changes that the draft had before, if it had any."""


class Save(Struct):
    """An edit of the revision numbered `revision`."""

    workspace: str
    revision: Id
    base: Id | None
    tab: Tab
    over: Id | None = None
    """A later revision, which its author was shown in a conflict and chose to save over."""


class Replacement(Struct):
    """Something else to put in place of the revision numbered `revision`."""

    kind: Literal["import", "version", "restore", "discard"]
    revision: Id
    tab: Tab
    workspace: str = ""
    """The file to import."""
    source: Id = 0
    """The number of the version to start from, or the id of the revision to restore."""


def current(queue: str) -> Draft:
    return Draft.objects.filter(queue=queue).first() or Draft(queue_id=queue)


def opened(queue: str, draft: Draft | None = None) -> Opened:
    draft = draft or current(queue)
    active = versions.active(queue)
    if draft.workspace:
        text = versions.present(draft.workspace)
        return Opened(text, draft.revision, _number(draft.base), True, _number(active))
    empty = {"blocks": {"languageVersion": 0, "blocks": [toolbox.root(queue)]}}
    text = canonical(versions.present(active.workspace)) if active else json.dumps(empty)
    return Opened(text, draft.revision, _number(active), False, _number(active))


def shown(queue: str) -> Opened:
    """Like `opened`, for a person to see. That revision is then kept for good."""
    found = opened(queue)
    revisions.keep(queue, found.revision)
    return found


def authors(queue: str) -> list[str]:
    """Everyone whose work is in the draft, in the order in which they joined in."""
    draft = current(queue)
    head = revisions.head(draft) if draft.workspace else None
    return head.authors if head else []


def holds(draft: Draft, workspace: str) -> bool:
    """Whether the draft has changes, and is this workspace."""
    with suppress(CompileError):  # It is not JSON, as every draft is.
        return bool(draft.workspace) and versions.same(draft.workspace, workspace)
    return False


def last_change(draft: Draft, reader: str) -> str:
    """Who last wrote the draft, and how, as a sentence."""
    if (head := revisions.head(draft)) is None:
        return "The draft is no longer there."
    # A publish names no tab, and may be this one's, if its answer was lost.
    you = "You" if head.kind == Kind.PUBLISH else "You, in another tab,"
    who = you if head.author == reader else head.author
    did = {Kind.DISCARD: "discarded", Kind.PIN: "pinned a pass in", Kind.PUBLISH: "published"}
    version = f" as v{head.published.number}" if head.published else ""
    verb = did.get(Kind(head.kind), "changed")
    return f"{who} {verb} this draft{version} at {words.clock(head.at)}."


def save(queue: str, change: Save, author: str) -> Opened:
    """A draft may have errors. Raises `Stale` if it has changes that the author has not seen."""
    text = _checked(change.workspace)
    with transaction.atomic():
        draft, head, active = _lock(queue)
        new = _edited(queue, change, text, author, active)
        if versions.means(active, text):
            new.workspace = ""
        seen = change.revision if change.over is None else change.over
        _require_seen(draft, seen, change.tab, new)
        if change.over is not None:
            new.kind = Kind.KEEP_MINE
        goes_on = (draft.tab, draft.revision) == (change.tab, change.revision)
        # Applying or discarding typed Python leaves its last state in that revision alone.
        ends_typing = unapplied.of(draft.workspace) and not unapplied.of(text)
        if _write(draft, new, change.tab) and head and goes_on and not ends_typing:
            revisions.pass_over(head, new.at)
    base = draft.base if draft.workspace else active
    return Opened("", draft.revision, _number(base), bool(draft.workspace), _number(active))


def replace(queue: str, change: Replacement, author: str) -> Replaced:
    """Raises `Stale` if the draft has changes that the author has not seen."""
    new = Revision(queue_id=queue, kind=change.kind, author=author, authors=[author])
    if change.kind == "import":
        new.workspace = _checked(change.workspace)
        new.base, drawn_by = _origin(queue, new.workspace)
        new.authors = revisions.credited(drawn_by, author)
    elif change.kind == "version":
        new.base = versions.numbered(queue, change.source)
        new.workspace = canonical(versions.present(new.base.workspace))
    elif change.kind == "restore":
        source = revisions.get(queue, change.source)
        new.workspace, new.base = source.workspace, source.published or source.base
        new.authors = revisions.credited(source.authors, author)
    with transaction.atomic():
        draft, head, active = _lock(queue)
        if new.workspace and versions.means(active, new.workspace):
            new.workspace = ""
        _require_seen(draft, change.revision, change.tab, new)
        back = head.pk if head and draft.workspace else None
        replaced = _write(draft, new, change.tab)
        return Replaced(opened(queue, draft), replaced, back)


def set_aside(queue: str, change: Save, author: str) -> int:
    """Keep work as a revision, and leave the draft alone. Returns the revision's id."""
    text = _checked(change.workspace)
    with transaction.atomic():
        new = _edited(queue, change, text, author, _lock(queue)[2])
        aside = revisions.of(queue).filter(kind=Kind.ASIDE, author=author, workspace=text)
        if again := aside.first():
            return again.pk
        new.kind, new.at = Kind.ASIDE, timezone.now()
        new.save()
    return new.pk


def record(queue: str) -> None:
    """See that the draft has its revision, which release 0.1.0 did not give it."""
    if (head := revisions.head(current(queue))) and head.pk is None:
        with transaction.atomic():
            _lock(queue)


def pin_pass(row: Pass, name: str, author: str) -> None:
    """Add a real pass to its queue's draft, as an example. It is added to whatever the draft holds
    by then, and so replaces nothing. Editors that have the draft open are told, as of any save."""
    queue, example = row.version.queue_id, simulation.example_of_pass(row, name)
    with transaction.atomic():
        draft, _, active = _lock(queue)
        new = Revision(queue_id=queue, kind=Kind.PIN, author=author)
        new.workspace = canonical(simulation.with_example(opened(queue, draft).workspace, example))
        new.base = draft.base if draft.workspace else active
        new.authors = revisions.credited(authors(queue), author)
        _write(draft, new, "")


def clear_if_same(active: Version, author: str) -> None:
    """Empty the locked queue's draft if it is what `author` has just made active."""
    draft = current(active.queue_id)
    if draft.workspace and versions.means(active, draft.workspace):
        if head := revisions.head(draft):
            head.published = active
            head.save()
        new = Revision(queue_id=draft.queue_id, kind=Kind.PUBLISH, author=author, published=active)
        _write(draft, new, "")


def go_on_from(active: Version) -> None:
    """If the locked queue's draft is a later edit of what has just become active, as when it was
    edited during a review, it is from now on made from that version, by its later authors."""
    draft = current(active.queue_id)
    if (later := _edits_since(draft, active.workspace)) is None:
        return
    names = list(dict.fromkeys(later.values_list("author", flat=True)))
    later.filter(number=draft.revision).update(base=active, authors=names)
    Draft.objects.filter(pk=draft.pk).update(base=active)


def continues(queue: str, workspace: str) -> bool:
    """Whether the queue's draft is this workspace, or a later edit of it."""
    draft = current(queue)
    return holds(draft, workspace) or _edits_since(draft, workspace) is not None


def _edits_since(draft: Draft, workspace: str) -> QuerySet[Revision] | None:
    """The revisions since the draft was this workspace, if it has only been edited since."""
    numbered = revisions.of(draft.queue_id).exclude(number=None)
    source = numbered.filter(workspace=canonical(workspace)).first()
    if source is None or not draft.workspace:
        return None
    later = numbered.filter(pk__gt=source.pk).order_by("pk")
    replaced = later.exclude(kind__in=(Kind.EDIT, Kind.PIN)) | later.filter(workspace="")
    return None if replaced.exists() else later


def _number(version: Version | None) -> int | None:
    return version.number if version else None


def _checked(workspace: str) -> str:
    text = canonical(workspace)
    if not text.startswith("{"):
        raise TicketError("not_a_workspace", "A workspace is a JSON object.")
    return text


def _lock(queue: str) -> tuple[Draft, Revision | None, Version | None]:
    """The draft, its revision and the active version, none of which anybody else can now change."""
    active = versions.lock(queue).active
    draft = current(queue)
    return draft, revisions.stored_head(draft), active


def _origin(queue: str, file: str) -> tuple[Version | None, list[str]]:
    """The version that a file was made from, and the authors of the draft that it was, if any.
    Without them, an export and an import would let its author pass for a second person."""
    if same := revisions.of(queue).filter(workspace=file).first():
        return same.published or same.base, same.authors
    active = versions.active(queue)
    base = lineage.likeliest_base(file, active)
    draft = lineage.likeliest_draft(queue, file, base or active)
    return base, draft.authors if draft else []


def _edited(queue: str, change: Save, text: str, author: str, active: Version | None) -> Revision:
    """The revision that an edit makes. What was edited may have become a version since its editor
    last heard, and the edit is then one of that version."""
    new = Revision(queue_id=queue, kind=Kind.EDIT, workspace=text, author=author, authors=[author])
    new.base = Version.objects.filter(queue=queue, number=change.base or 0).first()
    origin = revisions.numbered(queue, change.revision)
    if origin is None or not origin.workspace:
        return new
    if origin.published:
        new.base = origin.published
    elif new.base != active and versions.means(active, origin.workspace):
        new.base = active
    else:
        new.base, new.authors = origin.base, revisions.credited(origin.authors, author)
    return new


def _require_seen(draft: Draft, seen: int, tab: str, new: Revision) -> None:
    # An editor that missed the answer to its own save is in conflict with nobody.
    own = (draft.tab, draft.author) == (tab, new.author)
    if draft.revision == seen or own or draft.workspace == new.workspace:
        return
    # Nor is there a conflict if the draft has come back to what the author saw.
    saw = revisions.numbered(draft.queue_id, seen)
    if saw and draft.workspace == ("" if saw.published_id else saw.workspace):
        return
    if seen or draft.workspace:
        raise Stale("conflict", last_change(draft, new.author))


def _write(draft: Draft, new: Revision, tab: str) -> bool:
    """Make `new` the draft, unless it is the same. Returns whether it did."""
    if draft.workspace == new.workspace:
        return False
    if not new.workspace:
        new.base, new.authors = None, []
    new.number, new.at = draft.revision + 1, timezone.now()
    new.save()
    draft.workspace, draft.base, draft.revision = new.workspace, new.base, new.number
    draft.tab, draft.author, draft.saved_at = tab, new.author, new.at
    draft.save()
    return True
