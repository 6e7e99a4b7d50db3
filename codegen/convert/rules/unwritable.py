"""The statements that no block means, each with what to write in its place."""

import ast

from codegen.convert.source import Source, Tier, reads
from codegen.tree import Node

_NESTED = (
    "A function cannot be defined inside another block or function.",
    "Move it to the top of the file, and pass it the values that it needs.",
)
_IMPORT = ("An import belongs at the top of the file.", "Move it there.")
_TRY = (
    "Blocks cannot catch errors.",
    'Test for the case with "if" first. For an action that may be refused, use ticket.attempt.',
)
_WITH = ('Blocks have no "with".', "Write its statements without it.")
_YIELD = ("Blocks have no generators.", "Append the values to a list, and return that.")
_UNWRITABLE: dict[type[ast.AST], tuple[str, str]] = {
    ast.ClassDef: ("Blocks have no classes.", "Use variables, lists and functions."),
    ast.FunctionDef: _NESTED,
    ast.AsyncFunctionDef: _NESTED,
    ast.Import: _IMPORT,
    ast.ImportFrom: _IMPORT,
    ast.Try: _TRY,
    ast.TryStar: _TRY,
    ast.With: _WITH,
    ast.AsyncWith: _WITH,
    ast.AsyncFor: ('Blocks have no "async for".', 'Write "for" over a list.'),
    ast.Raise: ("Blocks cannot raise errors.", "Print what is wrong, and return or defer."),
    ast.Assert: ('Blocks have no "assert".', 'Write "if not ...:", and print what is wrong.'),
    ast.Delete: (
        'Blocks have no "del" for this.',
        "Set a variable to None, or take an item out with items.pop(position).",
    ),
    ast.Match: ('Blocks have no "match".', 'Write "if" and "elif".'),
    ast.Yield: _YIELD,
    ast.YieldFrom: _YIELD,
    ast.Assign: ("Blocks can set only a variable or one item of a list.", "Set one of those."),
    ast.AugAssign: ("Blocks can change only a variable or one item of a list.", "Change those."),
}


@reads(*_UNWRITABLE, tier=Tier.LAST)
def unwritable(at: ast.stmt | ast.expr, source: Source) -> Node:
    raise source.refuse(at, *_UNWRITABLE[type(at)])
