"""Tasks as one user sees them, for the pages of `/inbox/` and for the API. It only reads.

`lists` finds and pages them, `items` has a row of a list, and `details` one task in full, with its
`values` and its `story`. What a user may see or do is always asked of `Rights`.
"""

from tickets.worklist.details import Detail, detail
from tickets.worklist.items import Item
from tickets.worklist.lists import LISTS, Page, Worklist
from tickets.worklist.narrowing import MAX_SEARCH, Narrowing

__all__ = [
    "LISTS",
    "MAX_SEARCH",
    "Detail",
    "Item",
    "Narrowing",
    "Page",
    "Worklist",
    "detail",
]
