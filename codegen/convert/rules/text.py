"""Text: the way back from `codegen.emit.text`."""

import ast

from codegen.convert.rules.idioms import Shape, dotted, idiom
from codegen.convert.source import Source, Syntax, Tier, reads
from codegen.emit.text import TRIMS, may_change_a_list
from codegen.tree import GETS, Node

_WRITTEN_INSIDE = ("text", "usher_format", *GETS)
"""The pieces that "create text with" writes inside the quotes of an f-string."""
_STR = Shape("str(VALUE)")
_TWO_TEXTS = Shape("str(FIRST) + str(SECOND)")

idiom("VALUE.find(FIND) + 1", "text_indexOf", END="FIRST")
idiom("VALUE.rfind(FIND) + 1", "text_indexOf", END="LAST")
idiom("TEXT.upper()", "text_changeCase", CASE="UPPERCASE")
idiom("TEXT.lower()", "text_changeCase", CASE="LOWERCASE")
idiom("ops.title_case(TEXT)", "text_changeCase", CASE="TITLECASE")
for option, name in TRIMS.items():
    idiom(f"TEXT.{name}()", "text_trim", MODE=option)
idiom("TEXT.count(SUB)", "text_count")
idiom("TEXT.replace(FROM, TO)", "text_replace")
idiom("TEXT[::-1]", "text_reverse")


def joined(at: Syntax, pieces: list[Node], source: Source, empty: int = 0) -> Node:
    """A "create text with" block, which ends in this many empty sockets."""
    sockets = {f"ADD{n}": piece for n, piece in enumerate(pieces)}
    return source.block(at, "text_join", len(pieces) + empty, **sockets)


@reads(ast.Constant)
def text(at: ast.Constant, source: Source) -> Node | None:
    return source.block(at, "text", TEXT=at.value) if isinstance(at.value, str) else None


@reads(ast.JoinedStr)
def f_string(at: ast.JoinedStr, source: Source) -> Node:
    pieces = [source.value(_unformatted(each)) for each in at.values]
    return joined(at, pieces, source) if pieces else source.block(at, "text", TEXT="")


def _unformatted(piece: ast.expr) -> ast.expr:
    """The value in a pair of braces, if they ask for no more than its text."""
    if isinstance(piece, ast.FormattedValue) and not piece.format_spec:
        return piece.value if piece.conversion in (-1, ord("s")) else piece
    return piece


@reads(ast.Call, tier=Tier.IDIOM)
def text_of(at: ast.Call, source: Source) -> Node | None:
    parts = _STR.parts(at, source)
    return as_text(at, source.value(parts["VALUE"]), source) if parts else None


def as_text(at: Syntax, value: Node, source: Source) -> Node:
    """The block that writes `str(value)`."""
    if value.type in _WRITTEN_INSIDE:
        return source.block(at, "usher_function", NAME="str", A=value)
    return joined(at, [value], source)


@reads(ast.Call)
def join(at: ast.Call, source: Source) -> Node | None:
    if dotted(at.func) != "ops.join" or at.keywords:
        return None
    pieces = [source.value(each) for each in at.args]
    if len(pieces) > 1 and all(each.type in ("text", *GETS) for each in pieces):
        pieces = _one_hidden(pieces, source)
    # With just two sockets, the block would turn the first into text before the second changes it.
    return joined(at, pieces, source, len(pieces) == 2 and may_change_a_list(pieces[1]))


def _one_hidden(pieces: list[Node], source: Source) -> list[Node]:
    """Puts one piece in a block that writes nothing more, lest the call become an f-string."""
    piece = min(pieces, key=lambda each: each.type != "text")
    at = source.origins[piece]
    if piece.type == "text":
        hidden = joined(at, [piece], source)
    else:
        hidden = source.block(at, "usher_duration", AMOUNT=piece)
    return [hidden if each is piece else each for each in pieces]


@reads(ast.BinOp, tier=Tier.IDIOM)
def two_texts(at: ast.BinOp, source: Source) -> Node | None:
    if not (parts := _TWO_TEXTS.parts(at, source)):
        return None
    first, second = map(source.value, parts.values())
    if may_change_a_list(second):
        return joined(at, [first, second], source)
    a, b = as_text(at.left, first, source), as_text(at.right, second, source)
    return source.block(at, "usher_operator", OP="+", A=a, B=b)
