"""Keeping each comment as and where it was drawn, unless the Python has changed it."""

from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from difflib import get_close_matches
from itertools import accumulate

from codegen.emit.comments import as_python, from_python, rows
from codegen.merge.building import Piece
from codegen.merge.drawing import Drawing, Json, member
from codegen.tree import DECLARE, walk

_MAX_COMPARED = 50


def comment_on(tops: list[Piece], drawn: Drawing, edited: Drawing) -> None:
    """Gives the pieces of each statement the comments that stand above it in the Python."""
    for piece in (each for top in tops for each in top.walk()):
        if not piece.new or not piece.new.id or piece.is_value:
            continue
        node = piece.new.node
        if (node.type == DECLARE or node.spec.idle) and not node.comment:
            continue  # Python does not show its comment, and so cannot have removed it.
        said = "\n".join(each.comment for each in walk([node], stacks=False) if each.comment)
        was = drawn.indents.get(piece.old.id, 0) if piece.old else 0
        indent = max(was, edited.indents.get(node.id, 0))
        _share(said.splitlines(), list(piece.walk(stacks=False)), indent)


def _share(lines: list[str], pieces: list[Piece], indent: int) -> None:
    """Finds the drawn comments among the lines. The lines between go to a block whose comment is
    not found, since they are probably that comment, edited."""
    squeezed = [_squeezed(line) for line in lines]
    whole, starts = "".join(squeezed), [0, *accumulate(map(len, squeezed))]
    done, last = 0, pieces[0]
    lost: list[Piece] = []

    def settle(stop: int, following: Piece | None) -> None:
        between = "\n".join(lines[done:stop]).strip()
        for each in lost:
            _write(each, between)
            between = ""
        if between and following is last:
            _write(last, f"{between}\n{_text(last)}")
        elif between:
            _write(last, f"{_text(last)}\n{between}".lstrip())

    for piece in pieces:
        if not (text := _text(piece)).strip():
            continue
        words = _squeezed(text)
        at = whole.find(words, starts[done])
        while at >= 0 and not (_has(starts, at) and _has(starts, at + len(words))):
            at = whole.find(words, at + 1)
        first, stop = bisect_right(starts, at) - 1, bisect_left(starts, at + len(words))
        if at < 0 or _is_reshaped(text, lines[first:stop], indent):
            lost.append(piece)
        else:
            settle(first, piece)
            done, last, lost = stop, piece, []
    settle(len(lines), None)


def _has(starts: list[int], offset: int) -> bool:
    return bisect_left(starts, offset) < bisect_right(starts, offset)


def _is_reshaped(text: str, lines: list[str], indent: int) -> bool:
    """Whether only the spaces or the line breaks of a comment have been edited. That cannot be told
    of one that the compiler wraps."""
    shown = _shown(text, indent)
    unwrapped = len(shown) == len(text.strip().splitlines())
    return unwrapped and shown != _shown("\n".join(lines), indent)


def _shown(text: str, indent: int) -> list[str]:
    return [from_python(as_python(row)) for row in rows(text, indent)]


def _squeezed(text: str) -> str:
    return "".join("".join(_shown(text, 0)).split())


def _text(piece: Piece) -> str:
    text = member(member(piece.saved, "icons"), "comment").get("text")
    return text if isinstance(text, str) else ""


def _write(piece: Piece, text: str) -> None:
    icons = dict(member(piece.saved, "icons"))
    bubble = member(icons, "comment")
    icons.pop("comment", None)
    piece.saved.pop("icons", None)
    if text:
        icons["comment"] = bubble | {"text": text}
    if icons:
        piece.saved["icons"] = icons


def notes(drawn: Json, edited: Json) -> tuple[list[Json], list[Json]]:
    """The comments on the canvas: the drawn ones that stay, edited or not, and the new ones."""
    saved = drawn.get("workspaceComments")
    old = [each for each in saved if isinstance(each, dict)] if isinstance(saved, list) else []
    texts = {n: str(note.get("text") or "") for n, note in enumerate(old)}
    waiting: defaultdict[str, deque[int]] = defaultdict(deque)
    for n, text in texts.items():
        waiting[_squeezed(text)].append(n)
    # An empty one is not in the Python, so the Python cannot have removed it.
    kept = {n: old[n] for n in waiting.pop("", ())}
    changed = []
    for note in edited.get("workspaceComments", ()):
        if same := waiting.get(_squeezed(note["text"])):
            n = same.popleft()
            reshaped = _is_reshaped(texts[n], note["text"].splitlines(), 0)
            kept[n] = old[n] | {"text": note["text"]} if reshaped else old[n]
        else:
            changed.append(note)
    spare = {text[:200]: n for n, text in texts.items() if n not in kept}
    new = []
    for note in changed:
        few = list(spare) if len(spare) <= _MAX_COMPARED else [next(iter(spare))]
        cutoff = 0.5 if len(changed) > len(few) else 0
        if close := get_close_matches(note["text"][:200], few, 1, cutoff):
            n = spare.pop(close[0])
            kept[n] = old[n] | {"text": note["text"]}
        else:
            new.append(dict(note))
    return [kept[n] for n in sorted(kept)], new
