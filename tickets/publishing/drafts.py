"""Opening and saving a queue's draft."""

import json
from typing import Annotated

from django.db import transaction
from django.utils import timezone
from msgspec import Meta, Struct

from blocks import toolbox
from codegen.canonical import canonical
from tickets import simulation
from tickets.diagnosis import words
from tickets.errors import Stale, TicketError
from tickets.models import Draft, Pass, Version
from tickets.publishing import versions

Id = Annotated[int, Meta(ge=0, lt=2**31)]


class Opened(Struct):
    """What an author starts from: the draft, or with none the active version."""

    workspace: str
    revision: int
    base: int | None
    changed: bool
    active: int | None
    """The active version's number. `base` is that of the version that the draft was begun from."""


class Save(Struct):
    workspace: str
    revision: Id
    base: Id | None
    tab: Annotated[str, Meta(pattern=r"\A[\w-]{1,64}\Z")]
    overwrite: bool = False


def opened(queue: str, draft: Draft | None = None) -> Opened:
    draft = draft or Draft.objects.filter(queue=queue).first() or Draft()
    active = versions.active(queue)
    number = active.number if active else None
    if draft.workspace:
        base = draft.base.number if draft.base else None
        return Opened(versions.present(draft.workspace), draft.revision, base, True, number)
    empty = {"blocks": {"languageVersion": 0, "blocks": [toolbox.root(queue)]}}
    text = canonical(versions.present(active.workspace)) if active else json.dumps(empty)
    return Opened(text, draft.revision, number, False, number)


def save(queue: str, change: Save, author: str) -> Opened:
    """A draft may have errors. Raises `Stale` if someone else saved since `change.revision`."""
    text = canonical(change.workspace)
    if not text.startswith("{"):
        raise TicketError("not_a_workspace", "A workspace is a JSON object.")
    with transaction.atomic():
        active = versions.lock(queue).active
        draft = Draft.objects.get_or_create(queue_id=queue)[0]
        kept = "" if versions.means(active, text) else text
        # An editor that missed the answer to its own save is in conflict with nobody.
        behind = draft.revision != change.revision and draft.tab != change.tab
        if behind and draft.workspace not in ("", kept) and not change.overwrite:
            who = "You, in another tab," if draft.author == author else draft.author
            when = words.clock(draft.saved_at or timezone.now())
            raise Stale("conflict", f"{who} changed this draft at {when}.")
        draft.workspace, draft.revision = kept, draft.revision + 1
        draft.base = Version.objects.filter(queue=queue, number=change.base or 0).first()
        draft.tab, draft.author, draft.saved_at = change.tab, author, timezone.now()
        draft.save()
    number = active.number if active else None
    return Opened("", draft.revision, change.base if kept else number, bool(kept), number)


def pin_pass(row: Pass, name: str, author: str) -> None:
    """Add a real pass to its queue's draft, as an example. This counts as a save, so an editor that
    has the draft open will be told of a conflict."""
    queue, example = row.version.queue_id, simulation.example_of_pass(row, name)
    with transaction.atomic():
        versions.lock(queue)
        draft = opened(queue)
        text = simulation.with_example(draft.workspace, example)
        save(queue, Save(text, draft.revision, draft.base, "pin"), author)


def clear_if_same(active: Version) -> None:
    """Empty the queue's draft if it is what has just become active, since it has no changes."""
    same = Draft.objects.filter(queue=active.queue_id, workspace=canonical(active.workspace))
    same.update(workspace="")
