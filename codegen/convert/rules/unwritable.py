"""The kinds of statement and expression that no block means, each with what to write instead."""

import ast

from codegen.convert.source import Source, Tier, reads
from codegen.tree import Node

IN_A_LOOP = 'Start with items = [], and append to it in a "for" loop.'
TWO_LISTS = "Keep a list of names and a list of values, and write values[names.index(name)]."
DISTINCT = "Use a list, and append to it only if the item is not in it."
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
    ast.Dict: ("Blocks cannot make a dictionary.", TWO_LISTS),
    ast.DictComp: ("Blocks cannot make a dictionary.", TWO_LISTS),
    ast.Set: ("Blocks cannot keep a set.", DISTINCT),
    ast.SetComp: ("Blocks cannot keep a set.", DISTINCT),
    ast.ListComp: ("Blocks have no comprehensions.", IN_A_LOOP),
    ast.GeneratorExp: ("Blocks have no generators.", IN_A_LOOP),
    ast.Tuple: ("Blocks cannot keep a tuple.", "Write a list, in square brackets."),
    ast.Lambda: ("In blocks, a function is not a value.", 'Write it with "def", and call it.'),
    ast.NamedExpr: (
        "Blocks cannot set a variable inside a value.",
        "Set it on the line above, with = alone.",
    ),
    ast.Starred: (
        "Blocks cannot spread a list with *.",
        "Write its items out, as in f(items[0], items[1]), or join lists with +.",
    ),
    ast.Slice: ("An index has one part in blocks.", "Write rows[first][second]."),
}


@reads(*_UNWRITABLE, tier=Tier.LAST)
def unwritable(at: ast.stmt | ast.expr, source: Source) -> Node:
    raise source.refuse(at, *_UNWRITABLE[type(at)])
