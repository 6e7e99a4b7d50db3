"""Python's operators, loops and functions, for values that may be unknown.

`rewrite` turns each into a call on `Operations`. On known values these do what a worker does,
under the same limits. On an unknown they give another, whose words say how it was made.
"""

import ast
import operator
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from handlers.runtime import guards, ops
from handlers.runtime.hooks import hook
from handlers.runtime.meter import made
from handlers.simulation.scenarios.choices import Cut
from handlers.simulation.scenarios.unknowns import COMPARISONS, Unknown, World

MAX_ROUNDS = 3

_SIGNS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "^",
    ast.Mod: "mod",
    ast.Eq: "==",
    ast.Is: "==",
    ast.NotEq: "!=",
    ast.IsNot: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": guards.add,
    "-": lambda a, b: made(a - b),
    "*": guards.multiply,
    "/": operator.truediv,
    "^": guards.power,
    "mod": guards.remainder,
}
_PHRASES = {
    "len": "the length of {}",
    "negative": "minus {}",
    "date_plus": "({} + {})",
    "count": "the count from {} to {} by {}",
    "range": "the count to {}",
    "seconds_between": "the seconds from {} to {}",
    "currency_of": "the currency of {}",
    "json_field": "field {1} of {0}",
    "int": "the whole part of {}",
}
# For each, where the list that it changes is among the arguments.
_CHANGING = {
    **dict.fromkeys(("append", "insert", "pop", "put"), 0),
    **dict.fromkeys(("remove_random", "set_random", "insert_random"), 1),
}
# For each, how many of its first arguments must be known. It does not look at a list's items.
_SHALLOW = {"len": 1, "item": 2, "append": 1, "insert": 2, "pop": 2, "put": 2}


def rewrite(node: ast.AST) -> ast.AST | None:
    """For `instrument`. With None, the node gets the hooks that it has on a worker."""
    match node:
        case ast.If() | ast.IfExp():
            node.test = hook(node.test, "seen", node.test)
        case ast.BoolOp(values=values):
            node.values = [hook(each, "seen", each) for each in values]
        case ast.UnaryOp(ast.Not(), operand):
            node.operand = hook(operand, "seen", operand)
        case ast.While(test):
            node.test = hook(test, "again", node.lineno, hook(test, "forks"), _truth(test))
        case ast.For(ast.Name(variable), items):
            node.iter = hook(items, "items", items, variable)
        case ast.UnaryOp(ast.USub(), operand):
            return hook(node, "plain", "negative", operand)
        case ast.BinOp(left, sign, right):
            return hook(node, "arithmetic", left, _SIGNS[type(sign)], right)
        case ast.AugAssign(ast.Name(name) as target, sign, value):
            before = ast.copy_location(ast.Name(name, ast.Load()), node)
            total = hook(node, "arithmetic", before, _SIGNS[type(sign)], value)
            return ast.copy_location(ast.Assign([target], total), node)
        case ast.Compare(left, [sign], [right]):
            return hook(node, "compare", left, _SIGNS[type(sign)], right)
        case ast.Slice(lower, upper, step):
            return hook(node, "plain", "slice", lower, upper, step)
        case ast.Subscript(items, index, ast.Load()):
            return hook(node, "plain", "item", items, index)
        case ast.Assign([ast.Subscript(items, index)], value):
            return ast.copy_location(ast.Expr(hook(node, "put", value, items, index)), node)
        case ast.JoinedStr(values):
            pieces = [v.value if isinstance(v, ast.FormattedValue) else v for v in values]
            return hook(node, "plain", "join", *pieces)
        case ast.Call(ast.Attribute(ast.Name("ticket"))):
            pass
        case ast.Call(ast.Attribute(ast.Name("math" | "ops"), name)):
            return _applied(node, name)
        case ast.Call(ast.Name(name)) if name in guards.BUILTINS or name == "Money":
            return _applied(node, name)
        case ast.Call(ast.Attribute(owner, name), arguments):
            return hook(node, "method", owner, name, *arguments)
    return None


def _truth(test: ast.expr) -> ast.expr:
    return hook(test, "truth", test)


def _applied(node: ast.Call, name: str) -> ast.Call:
    call = hook(node, "apply", name, node.func, *node.args)
    call.keywords = node.keywords
    return call


def _item(items: Any, index: Any) -> Any:
    return made(items[index]) if isinstance(index, slice) else items[index]


_PLAIN: dict[str, Callable[..., Any]] = {
    "negative": operator.neg,
    "slice": slice,
    "item": _item,
    "join": ops.join,
}


class Operations:
    def __init__(self, world: World) -> None:
        self._world = world
        self._rounds: Counter[int] = Counter()
        self._entries: Counter[str] = Counter()

    def hooks(self) -> dict[str, Any]:
        own = (self.apply, self.plain, self.put, self.method, self.arithmetic, self.compare)
        loops = (self.items, self.again, self.forks, self.truth, self._world.seen)
        return {f"__{each.__name__}": each for each in (*own, *loops)}

    def apply(self, name: str, function: Callable[..., Any], *values: Any, **options: Any) -> Any:
        world = self._world
        if name in _SHALLOW:
            needed = values[: _SHALLOW[name]]
            known = not any(isinstance(world.seen(each), Unknown) for each in needed)
        else:
            known = world.is_known(list(values))
        if known:
            result = function(*values, **options)
        else:
            words = [world.words(each) for each in values]
            words += (f"{key}={getattr(o, '__name__', o)}" for key, o in options.items())
            phrase = _PHRASES.get(name) or f"{name}({', '.join(['{}'] * len(words))})"
            result = world.derived(phrase.format(*words), *values)
        if name in _CHANGING:
            if known and name != "pop":
                # An unknown that is this list now holds the new item too.
                world.derived("", values[-1])
            world.change(values[_CHANGING[name]], known=known)
        return result

    def plain(self, name: str, *values: Any) -> Any:
        return self.apply(name, _PLAIN[name], *values)

    def put(self, value: Any, items: Any, index: Any) -> None:
        self.apply("put", operator.setitem, items, index, value)

    def method(self, owner: Any, name: str, *values: Any) -> Any:
        called = "occurrences" if name == "count" else name  # `ops.count` is something else.
        return self.apply(called, lambda *_: guards.method(owner, name, *values), owner, *values)

    def arithmetic(self, left: Any, sign: str, right: Any) -> Any:
        world = self._world
        if world.is_known([left, right]):
            return _ARITHMETIC[sign](left, right)
        return world.arithmetic(left, sign, right)

    def compare(self, left: Any, sign: str, right: Any) -> bool:
        if sign == "!=":
            return not self.compare(left, "==", right)
        if self._world.is_known([left, right]):
            return COMPARISONS[sign](guards.compared(left), right)
        return self._world.compare(left, sign, right)

    def items(self, items: Any, variable: str) -> Iterator[Any]:
        world, done = self._world, 0
        if not isinstance(world.seen(items), Unknown):
            for item in items:
                yield item
                done += 1
                if world.seen(items) is not items:
                    break
            else:
                return
        self._entries[variable] += 1
        again = f" (time {n})" if (n := self._entries[variable]) > 1 else ""
        loop = f"the loop{f' of {variable}' * (variable != '_')}{again}"
        for number in range(done + 1, done + MAX_ROUNDS + 2):
            # Two loops over a list that has a name agree on it. Nobody could read any other's.
            if " " in (words := world.words(items)):
                says = (f"{loop} has no round {number}", f"{loop} has a round {number}")
                item = f"{variable} in round {number}{again}"
            else:
                says = (f"{words} has no item {number}", f"{words} has an item {number}")
                item = f"item {number} of {words}"
            if world.ask("loop", *says):
                return
            if number <= done + MAX_ROUNDS:
                yield world.derived(item, items)
        raise _endless()

    def forks(self) -> int:
        return len(self._world.choices.forks)

    def truth(self, value: Any) -> bool:
        return bool(self._world.seen(value))

    def again(self, line: int, forks_before: int, going_on: bool) -> bool:
        """A `while` goes round as often as known values say, and a few times on unknown ones."""
        self._rounds[line] += going_on and self.forks() > forks_before
        if self._rounds[line] > MAX_ROUNDS:
            raise _endless()
        if not going_on:
            self._rounds[line] = 0
        return going_on


def _endless() -> Cut:
    return Cut(f"Loops that outside data controls were followed for {MAX_ROUNDS} rounds at most.")
