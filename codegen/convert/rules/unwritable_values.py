"""The operators, constants and names that no block means, each with what to write instead."""

import ast
import math

from blocks.exact import FUNCTIONS
from codegen.convert.rules.idioms import dotted
from codegen.convert.rules.unwritable import DISTINCT, IN_A_LOOP, TWO_LISTS
from codegen.convert.source import Refusal, Source, Tier, reads
from codegen.emit.maths import FUNCTIONS as STANDARD_FUNCTIONS
from codegen.tree import Node

_BITS = "Blocks have no operators on bits or sets."
_UNWRITABLE: dict[type, tuple[str, str]] = {
    ast.LShift: (_BITS, "For a << n, write a * 2**n."),
    ast.RShift: (_BITS, "For a >> n, write a // 2**n."),
    ast.BitAnd: (_BITS, 'For conditions, write "and". For a & 1, write a % 2.'),
    ast.BitOr: (_BITS, 'For conditions, write "or". For distinct bits, write +.'),
    ast.BitXor: (_BITS, "For conditions, write !=. For a power, write **."),
    ast.Invert: (_BITS, 'For a condition, write "not". For ~a, write -a - 1.'),
    ast.MatMult: ("Blocks have no matrices.", 'Multiply the items in a "for" loop.'),
    ast.UAdd: ("Blocks have no plus sign before a value.", "Leave it out."),
    bytes: ("Blocks have no bytes.", "Write a text, without the b."),
    complex: ("Blocks have no complex numbers.", "Keep the two parts in two variables."),
    type(...): ("Blocks have no ... as a value.", "Write None."),
}
_MATH = {
    *(name for name in FUNCTIONS if name.startswith("math.")),
    *(f"math.{name}" for name in (*STANDARD_FUNCTIONS.values(), "pi", "e", "inf")),
}
_INSTEAD = {
    "math.tau": "Write 2 * math.pi.",
    "math.nan": "Write None for a number that is missing.",
    "math.radians": "Write degrees / 180.0 * math.pi.",
    "math.degrees": "Write radians / math.pi * 180.",
    "math.atan2": "Write math.atan2(y, x) / math.pi * 180, which gives degrees.",
    "math.fsum": "Write sum(items).",
    "math.fmod": "Write a % b, which has the sign of b.",
    **{
        f"math.{name}": f"Write math.{name}(x) / math.pi * 180, which gives degrees."
        for name in ("asin", "acos", "atan")
    },
    **dict.fromkeys(("math.factorial", "math.prod"), 'Multiply with *= in a "for" loop.'),
}
_BUILTINS = {
    **dict.fromkeys(
        ("isinstance", "type"), 'Keep one kind in a variable, or test it with "is None".'
    ),
    **dict.fromkeys(("map", "filter"), IN_A_LOOP),
    **dict.fromkeys(("set", "frozenset"), DISTINCT),
    **dict.fromkeys(("enumerate", "zip"), 'Use it in a "for" loop, with a name for each part.'),
    **dict.fromkeys(("iter", "next"), 'Go through the items in a "for" loop.'),
    **dict.fromkeys(("exit", "quit"), 'Put the steps in a function, and leave it with "return".'),
    **dict.fromkeys(
        ("open", "input"), "Write the values in the file, or read the ticket's fields."
    ),
    **dict.fromkeys(("eval", "exec"), "Write the code itself."),
    "bin": 'Write f"{n:#b}".',
    "dict": TWO_LISTS,
    "divmod": "Write whole, rest = divmod(a, b).",
    "hex": 'Write f"{n:#x}".',
    "oct": 'Write f"{n:#o}".',
    "pow": "Write a**b, or a**b % m.",
    "print": "Put it on a line of its own.",
    "tuple": "Write list(items).",
}


@reads(ast.BinOp, ast.UnaryOp, tier=Tier.LAST)
def operator(at: ast.BinOp | ast.UnaryOp, source: Source) -> Node:
    raise source.refuse(at, *_UNWRITABLE[type(at.op)])


@reads(ast.Constant, tier=Tier.LAST)
def constant(at: ast.Constant, source: Source) -> Node:
    raise source.refuse(at, *_UNWRITABLE[type(at.value)])


@reads(ast.Attribute, ast.Call, tier=Tier.LAST)
def attribute(at: ast.Attribute | ast.Call, source: Source) -> Node:
    named = at.func if isinstance(at, ast.Call) else at
    if isinstance(named, ast.Name):
        raise _of_a_builtin(at, named.id, source)
    if not isinstance(named, ast.Attribute):
        source.value(named)
        raise source.refuse(at, "Blocks call a function only by its name.", "Write the name.")
    if dotted(named.value) in ("math", "ops", "random", "ticket.random"):
        raise _of_a_module(at, dotted(named.value), named.attr, source)
    # An owner that is not defined is the better thing to tell.
    source.value(named.value)
    raise source.refuse(
        at,
        f"Blocks cannot read the attribute .{named.attr} of a value.",
        f'For an entry of JSON, write value["{named.attr}"]. To call a method, add its brackets.',
    )


def _of_a_builtin(at: ast.expr, name: str, source: Source) -> Refusal:
    instead = _BUILTINS.get(name, "Use the functions that docs/blocks.md lists, or define one.")
    return source.refuse(at, f"No block means {name}() as it is written here.", instead)


def _of_a_module(at: ast.expr, module: str, member: str, source: Source) -> Refusal:
    name = f"{module}.{member}"
    why = f"No block means {name} as it is written here."
    if module == "ops":
        return source.refuse(at, why, "Call it as the Python tab does for its block.")
    if module == "math":
        instead = _INSTEAD.get(name)
        if not hasattr(math, member):
            instead = source.problems.did_you_mean(name, _MATH)
        elif name in _MATH:
            instead = "Call a function with one argument, and a constant with no brackets."
        return source.refuse(at, why, instead or f"Use one of {', '.join(sorted(_MATH))}.")
    chance = "ticket.random" if source.queue else "random"
    if module != chance and source.queue:
        why = "A handler's random numbers come from its pass, so that the pass can be replayed."
    ways = f"{chance}.random(), {chance}.choice(items) or ops.random_integer({chance}, low, high)"
    return source.refuse(at, why, f"Write {ways}.")


@reads(ast.Await, tier=Tier.REFUSAL)
def awaited(at: ast.Await, source: Source) -> Node:
    # What is wrong with the value itself, such as a misspelt name, is the likelier mistake.
    source.value(at.value)
    raise source.refuse(at, "This cannot be awaited.", "Leave out `await`.")
