"""Large contexts of passes, each stored as its difference from an earlier pass's.

A long process reads nearly the same inbox, notes and memory in every pass. Stored whole each time,
they would grow with the square of its events.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import accumulate

import msgspec
from django.db import models

from tickets.models.tickets import Ticket

Edits = list[tuple[int, int] | str]
"""How to make one text from another. Each part is new text, or the start and end of bytes to
copy."""

_WORD = re.compile(rb"[^, \\]+[, \\]*|[, \\]+")
_SHORTEST_COPY = 16


class Snapshot(models.Model):
    """The context that a row of passes had when it was first stored. It never changes.

    The first snapshot of a series is whole, and each other builds on an earlier one. So a snapshot
    outlives its pass, and a series is deleted only when none of its passes is left.
    """

    id = models.BigIntegerField(primary_key=True, help_text="The id of its pass.")
    # With a constraint, a late report would have to wait for whoever has locked the ticket.
    ticket = models.ForeignKey(
        Ticket, on_delete=models.CASCADE, related_name="snapshots", db_constraint=False
    )
    series = models.BigIntegerField(db_index=True, help_text="The id of the series' first.")
    parent = models.BigIntegerField(null=True, help_text="The id of the one that it builds on.")
    edits_json = models.TextField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Snapshot {self.pk}"


def series_of(ids: Collection[int]) -> dict[int, Snapshot]:
    """These snapshots and all others of their series, by id, in one query."""
    series = Snapshot.objects.filter(pk__in=ids).values("series")
    return {row.pk: row for row in Snapshot.objects.filter(series__in=series)} if ids else {}


def contexts_of(ids: Collection[int], snapshots: Mapping[int, Snapshot]) -> dict[int, bytes]:
    """The JSON of each of these snapshots. One that has been pruned is left out."""
    found: dict[int, bytes] = {}
    for wanted in sorted(ids):
        steps: list[str] = []
        at: int | None = wanted
        while at is not None and at not in found and at in snapshots:
            steps.append(snapshots[at].edits_json)
            at = snapshots[at].parent
        if at is None or at in found:
            text = b"" if at is None else found[at]
            for step in reversed(steps):
                text = edited(text, msgspec.json.decode(step, type=Edits))
            found[wanted] = text
    return found


def edited(old: bytes, edits: Edits) -> bytes:
    view = memoryview(old)
    return b"".join(e.encode() if isinstance(e, str) else view[e[0] : e[1]] for e in edits)


def edits_between(old: bytes, new: bytes) -> Edits:
    """Edits that make `new` of `old`, both in UTF-8. Unlike `difflib`, it takes linear time.

    A copy grows both ways from the start, the end, or a word that `old` has only once. Events and
    notes are much alike, so any other word would often match the wrong one.
    """
    if old == new:
        return [(0, len(old))]
    # The empty words make the start and the end match like any other word.
    before, after = ([b"", *_WORD.findall(text), b""] for text in (old, new))
    counts = Counter(before)
    places = {word: at for at, word in enumerate(before) if counts[word] == 1}
    offsets = [0, *accumulate(map(len, before))]
    ends = {0: 0, len(after) - 1: len(before) - 1}
    edits: Edits = []
    done = at = 0
    while at < len(after):
        source = ends.get(at, places.get(after[at]))
        if source is None:
            at += 1
            continue
        shift, start, end = source - at, at, at + 1
        while start > max(done, -shift) and after[start - 1] == before[start - 1 + shift]:
            start -= 1
        last = min(len(after), len(before) - shift)
        while end < last and after[end] == before[end + shift]:
            end += 1
        if offsets[end + shift] - offsets[start + shift] >= _SHORTEST_COPY:
            edits.append(b"".join(after[done:start]).decode())
            edits.append((offsets[start + shift], offsets[end + shift]))
            done = end
        at = end
    return [each for each in (*edits, b"".join(after[done:]).decode()) if each]
