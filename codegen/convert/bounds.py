"""Refusing Python that no workspace within the limits could come from, before it costs much."""

import ast
import re
from collections import Counter

from codegen.diagnostics import CompileError, refuse
from codegen.limits import MAX_BLOCKS, MAX_BRANCHES, MAX_BYTES, MAX_DEPTH, MAX_ITEMS

TOO_DEEP = "This is nested too deeply.", "Move a part into a variable or a function."
TOO_LONG = "This number is too long.", "Use a smaller one."
TOO_MANY_BLOCKS = f"The file needs more than the limit of {MAX_BLOCKS:,} blocks.", "Shorten it."
TOO_MANY_ITEMS = f"This has more than the limit of {MAX_ITEMS:,} items.", "Build it in parts."

# What the compiler writes for a block, and for its empty sockets, stays below these.
_MAX_TOKENS = 20 * MAX_BLOCKS
_MAX_LEVELS = 4 * MAX_DEPTH + MAX_BRANCHES
_MAX_BITS = 14_000

# `tokenize` would take half a minute over the largest file. This is only exact enough to count.
_TOKEN = re.compile(
    r"""\#.*
    | (?P<step>\n)(?=[ \t]*+\w++(?:\(|\ [-+*/]?=\ (?!None|ticket\.kept)))
    | (?P<format>[rR]?[fF][rR]?)?
      (?: (?P<quotes>'''|\"\"\") (?:[^'"\\]++|\\[\s\S]|(?!(?P=quotes))['"])*+ (?P=quotes)?
        | '(?:[^'\\\n]++|\\[\s\S])*+'? | "(?:[^"\\\n]++|\\[\s\S])*+"? )
    | \w++(?:\.\w++)? | [^ \t,:)\]}]""",
    re.VERBOSE,
)
_FIELD = re.compile(r"\{\{|(\{)")


def too_large() -> CompileError:
    return refuse(f"The file is larger than the limit of {MAX_BYTES // 2**20} MiB.")


def check_text(text: str) -> None:
    """Python's parser needs seconds, and a gigabyte, for a file that is full of short lines."""
    if len(text) > MAX_BYTES:
        raise too_large()
    count = steps = 0
    for token in _TOKEN.finditer(text):
        fields = _FIELD.findall(token[0]).count("{") if token["format"] else 0
        count += 1 + 2 * fields
        # A line that begins with a call or an assignment takes at least one block.
        steps += token.lastgroup == "step"
        if count > _MAX_TOKENS or steps > MAX_BLOCKS or fields > MAX_ITEMS:
            words = TOO_MANY_ITEMS if fields > MAX_ITEMS else TOO_MANY_BLOCKS
            raise refuse(*words, line=text.count("\n", 0, token.start()) + 1)


def check_tree(module: ast.Module) -> None:
    """Spares the rules a tree that they could not walk, and a number that they could not print."""
    level: list[ast.AST] = [module]
    for _ in range(_MAX_LEVELS):
        level = [part for each in level for part in ast.iter_child_nodes(each) if part._fields]
        for each in level:
            number = each.value if isinstance(each, ast.Constant) else None
            if isinstance(number, int) and number.bit_length() > _MAX_BITS:
                raise refuse(*TOO_LONG, line=_line(each))
        if not level:
            return
    raise refuse(*TOO_DEEP, line=max(map(_line, level)))


def _line(syntax: ast.AST) -> int:
    return next((each.lineno for each in ast.walk(syntax) if hasattr(each, "lineno")), 1)


def deepest_line(text: str) -> int:
    """Where the longest chain of operators or of `elif`s ends. When Python's parser gives up on
    such a chain, it names no line."""
    line, most, deepest = 1, 0, 1
    chain = brackets = end = 0
    branches: Counter[str] = Counter()
    for token in _TOKEN.finditer(text):
        word, between = token[0], text[end : token.start()]
        brackets += (word in "([{") - sum(map(between.count, ")]}"))
        if "," in between or (word == "\n" and brackets <= 0):
            chain = 0
        if word in ("if", "elif") and not chain:
            chain = branches[between] = branches[between] + 1 if word == "elif" else 0
        chain += word != "\n"
        if chain > most:
            most, deepest = chain, line
        line, end = line + word.count("\n"), token.end()
    return deepest
