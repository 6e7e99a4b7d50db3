"""Telling a second try from a conflict.

Someone whose answer was lost presses the button again, and finds the active version changed. If
the latest change is their own, and is the one that they ask for, they get the first try's answer.
"""

from collections.abc import Sequence

from tickets.errors import Stale
from tickets.publishing import versions
from tickets.publishing.service import Findings


def is_done(queue: str, action: str, number: int | None, *, author: str, note: str) -> bool:
    """Raises `Stale` if it is done with another note, so that the new one is not lost unseen."""
    last = versions.last_switch(queue)
    if not last or (last.action, last.arguments["version"], last.actor) != (action, number, author):
        return False
    if note and note not in last.text:
        raise Stale("done", "You have done this already, but without this note.")
    return True


def is_published(found: Sequence[Findings], *, author: str, note: str) -> bool:
    """Whether all of these are active, and this person has published what was not when they saw."""
    since = []
    for each in found:
        active = versions.active(each.queue) if each.queue else None
        if active is None or not versions.holds(active, each.text):
            return False
        if active.number != each.submission.seen:
            since.append(active)
    return bool(since) and all(
        is_done(each.queue_id, "publish", each.number, author=author, note=note) for each in since
    )
