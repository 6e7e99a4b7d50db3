"""Deciding how each pass's context is stored: whole in its row, or in a `Snapshot`."""

from collections import Counter
from collections.abc import Collection

import msgspec

from tickets.models import Pass, Snapshot
from tickets.models.snapshots import Edits, contexts_of, edits_between, series_of

MAX_WHOLE_BYTES = 1024
"""A context of up to this size stays in its pass's row, and costs no query."""
_ROW_BYTES = 256
"""What a snapshot counts for beside its edits, so that many small ones end a series too."""


class Earlier:
    """The snapshots of the passes that a batch's large contexts follow or fold into."""

    def __init__(self, passes: Collection[int]) -> None:
        # The lock stops `prune` from deleting a pass, and then its series, while that is built on.
        rows = Pass.objects.filter(pk__in=passes).select_for_update(skip_locked=True)
        held = list(rows.values_list("pk", flat=True)) if passes else []
        self._snapshots = series_of(held)
        self._contexts = contexts_of(held, self._snapshots)
        self._series_bytes: Counter[int] = Counter()
        for each in self._snapshots.values():
            self._series_bytes[each.series] += len(each.edits_json.encode()) + _ROW_BYTES

    def edits(self, previous: int, context: bytes) -> Edits | None:
        """What makes this context of the snapshot of the pass `previous`, if that has one."""
        old = self._contexts.get(previous)
        return None if old is None else edits_between(old, context)

    def snapshot(self, row: Pass, previous: int, context: bytes) -> Snapshot:
        """An unsaved snapshot for a new row of passes.

        A series ends once it is twice the size of the context. That bounds the work of reading a
        pass, and the next whole copy is smaller than what has been stored since the last.
        """
        earlier = self._snapshots[previous] if previous in self._contexts else None
        series, parent, edits = row.pk, None, None
        if earlier and self._series_bytes[earlier.series] < 2 * len(context):
            series, parent, edits = earlier.series, previous, self.edits(previous, context)
        return Snapshot(
            id=row.pk,
            ticket_id=row.ticket_id,
            series=series,
            parent=parent,
            edits_json=msgspec.json.encode(edits or [context.decode()]).decode(),
        )
