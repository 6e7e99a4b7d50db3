"""Which items of one list are still in another, in their order."""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher

_FEW = 200
"""`SequenceMatcher` gives the best answer, but its time grows with the square of a longer list."""


def matches(
    left: Sequence[Hashable], right: Sequence[Hashable], *, anchored: bool = False
) -> Iterator[tuple[int, int]]:
    """The indexes of equal items that have kept their order."""
    start, end, shorter = 0, 0, min(len(left), len(right))
    while start < shorter and left[start] == right[start]:
        yield start, start
        start += 1
    while start + end < shorter and left[-1 - end] == right[-1 - end]:
        end += 1
        yield len(left) - end, len(right) - end
    if start + end == shorter:
        return
    left, right = left[start : len(left) - end], right[start : len(right) - end]
    if max(len(left), len(right)) < _FEW:
        runs = SequenceMatcher(None, left, right).get_matching_blocks()
        found = [(i + n, j + n) for i, j, size in runs for n in range(size)]
    else:
        found = _in_turn(left, right) if anchored else list(_around_anchors(left, right))
    yield from ((start + i, start + j) for i, j in found)


def differing(left: Sequence[Hashable], right: Sequence[Hashable]) -> Iterator[tuple[slice, slice]]:
    """Each stretch of `left` that does not match, with what `right` has in its place."""
    i = j = 0
    for stop_i, stop_j in [*sorted(matches(left, right)), (len(left), len(right))]:
        if (i, j) != (stop_i, stop_j):
            yield slice(i, stop_i), slice(j, stop_j)
        i, j = stop_i + 1, stop_j + 1


def _around_anchors(
    left: Sequence[Hashable], right: Sequence[Hashable]
) -> Iterator[tuple[int, int]]:
    """Matches the items that each list has once, and then what is between them."""
    singles = [{key for key, count in Counter(s).items() if count == 1} for s in (left, right)]
    anchors = _in_turn(left, right, singles[0] & singles[1])
    yield from anchors
    i = j = 0
    for stop_i, stop_j in [*anchors, (len(left), len(right))]:
        between = matches(left[i:stop_i], right[j:stop_j], anchored=True)
        yield from ((i + m, j + n) for m, n in between)
        i, j = stop_i + 1, stop_j + 1


def _in_turn(
    left: Sequence[Hashable], right: Sequence[Hashable], only: set[Hashable] | None = None
) -> list[tuple[int, int]]:
    """Matches the first of each item with the first, the second with the second, and so on."""
    places: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for i, key in enumerate(left):
        if only is None or key in only:
            places[key].append(i)
    found = [(places[key].popleft(), j) for j, key in enumerate(right) if places.get(key)]
    return sorted(found[n] for n in rising([i for i, _ in found]))


def rising(numbers: list[int]) -> Iterator[int]:
    """The indexes of a longest rising subsequence: the most blocks that kept their order."""
    ends: list[int] = []
    previous: list[int | None] = []
    for n, number in enumerate(numbers):
        length = bisect_left(ends, number, key=numbers.__getitem__)
        previous.append(ends[length - 1] if length else None)
        ends[length : length + 1] = [n]
    index = ends[-1] if ends else None
    while index is not None:
        yield index
        index = previous[index]
