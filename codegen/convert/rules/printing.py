"""`print`, whose values and separators become one text."""

import ast

from codegen.convert.rewriting import has_effects, placed
from codegen.convert.rules.exact_calls import gone_through
from codegen.convert.rules.text import joined
from codegen.convert.rules.ticket.uses import fixed_text
from codegen.convert.source import Source, Tier, reads
from codegen.tree import Node


@reads(ast.Expr, tier=Tier.IDIOM)
def print_(at: ast.Expr, source: Source) -> Node | None:
    call = at.value
    if not (isinstance(call, ast.Call) and getattr(call.func, "id", "") == "print"):
        return None
    options = _options(call, source)
    pieces = _pieces(call, options.get("sep") or placed(ast.Constant(" "), at), source)
    if (end := options.get("end")) and getattr(end, "value", None) != "":
        pieces.append(source.value(end))
    pieces = pieces or [source.block(at, "text", TEXT="")]
    text = joined(call, pieces, source) if pieces[1:] else pieces[0]
    return source.block(at, "usher_write" if end else "text_print", TEXT=text)


def _pieces(call: ast.Call, separator: ast.expr, source: Source) -> list[Node]:
    match call.args:
        case [ast.Starred(items) as star]:
            between, values = source.value(separator), gone_through(items, source)
            if values.output != "list":
                values = source.block(star, "usher_function", NAME="list", A=values)
            return [source.block(star, "lists_split", MODE="JOIN", INPUT=values, DELIM=between)]
    pieces: list[Node] = []
    for value in call.args:
        # Even an empty separator stays: of two pieces, the first becomes text too soon.
        pieces += [source.value(separator)] if pieces else []
        pieces.append(source.value(value))
    return pieces


def _options(call: ast.Call, source: Source) -> dict[str, ast.expr]:
    """The keyword arguments that make a difference."""
    options = {}
    for keyword in call.keywords:
        match keyword.arg, keyword.value:
            case ("sep" | "end", ast.Constant(None)) | ("end", ast.Constant("\n")):
                pass
            case "flush", ast.Constant():
                pass
            case "sep", value if fixed_text(value, source) is not None:
                options["sep"] = value
            case "sep", _:
                why = '"sep" must be a text in quotes, or a constant that is one.'
                raise source.refuse(keyword, why, "Write separator.join(texts), or an f-string.")
            case "end", value if not source.queue and _is_text(value, source):
                options["end"] = value
            case "end", _:
                why = '"end" must be a text in quotes, a constant, or a choice between those.'
                why = "A pass's log takes whole lines." if source.queue else why
                raise source.refuse(keyword, why, "Build the line in a variable, and print that.")
            case _:
                why = "In blocks, print() does not take this keyword argument."
                raise source.refuse(keyword, why, "Leave it out.")
    return options


def _is_text(value: ast.expr, source: Source) -> bool:
    """Whether this surely gives a text, and changes none of the values that are printed."""
    if isinstance(value, ast.IfExp):
        answers = (_is_text(each, source) for each in (value.body, value.orelse))
        return not has_effects(value.test, source) and all(answers)
    return fixed_text(value, source) is not None
