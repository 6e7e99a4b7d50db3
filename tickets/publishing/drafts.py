"""Opening and saving a queue's draft."""

import json
from typing import Annotated

from django.db import transaction
from django.utils import timezone
from msgspec import Meta, Struct

from blocks import toolbox
from codegen.canonical import canonical
from tickets.diagnosis import words
from tickets.errors import Stale, TicketError
from tickets.models import Draft, Version
from tickets.publishing import versions

Id = Annotated[int, Meta(ge=0, lt=2**31)]


class Opened(Struct):
    """What an author starts from: the draft, or with none the active version."""

    workspace: str
    revision: int
    base: int | None
    changed: bool
    active: int | None
    """Like `base`, a version's number."""


class Save(Struct):
    workspace: str
    revision: Id
    base: Id | None
    tab: Annotated[str, Meta(pattern=r"\A[\w-]{1,64}\Z")]
    overwrite: bool = False


def active_version(queue: str) -> Version | None:
    return Version.objects.active().filter(queue=queue).first()


def handler_name(queue: str, active: Version | None) -> str:
    return active.name if active else queue.replace(":", "_").lower()


def opened(queue: str, draft: Draft | None = None) -> Opened:
    draft = draft or Draft.objects.filter(queue=queue).first() or Draft()
    active = active_version(queue)
    number = active.number if active else None
    if draft.workspace:
        base = draft.base.number if draft.base else None
        return Opened(draft.workspace, draft.revision, base, True, number)
    empty = {"blocks": {"languageVersion": 0, "blocks": [toolbox.root(queue)]}}
    text = canonical(active.workspace) if active else json.dumps(empty)
    return Opened(text, draft.revision, number, False, number)


def save(queue: str, change: Save, author: str) -> Opened:
    """A draft may have errors. Raises `Stale` if someone else saved since `change.revision`."""
    text = canonical(change.workspace)
    if not text.startswith("{"):
        raise TicketError("not_a_workspace", "A workspace is a JSON object.")
    with transaction.atomic():
        active = versions.lock(queue).active
        draft = Draft.objects.get_or_create(queue_id=queue)[0]
        kept = "" if versions.holds(active, text) else text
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


def settle(queue: str, version: Version) -> None:
    """A draft that has become the active version has no changes any more."""
    Draft.objects.filter(queue=queue, workspace=canonical(version.workspace)).update(workspace="")
