"""Python's operators, loops and functions, for values that may be unknown.

`rewrite` turns each of them into a call on `Operations`. On known values, such a call does what a
worker does, under the same limits. On an unknown it gives a new unknown, whose term says how it was
made. In that term, Python's own functions have Python's names, and ours have `ops.STORED_NAMES`.
"""

import ast
import operator
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from handlers.runtime import guards, ops
from handlers.runtime.hooks import SIGNS, hook, pieces
from handlers.runtime.meter import charged
from handlers.runtime.methods import contains, method
from handlers.simulation.scenarios import released
from handlers.simulation.scenarios.choices import SearchCut
from handlers.simulation.scenarios.questions import Question
from handlers.simulation.scenarios.terms import Term, term
from handlers.simulation.scenarios.unknowns import COMPARISONS, Unknown, World

MAX_ROUNDS = 3
MAX_ALTERNATIVES = 8
"""Whether an unknown is in a list is asked item by item, unless the list is longer than this."""

_SIGNS: dict[type, str] = {
    **SIGNS,
    ast.Eq: "==",
    ast.Is: "is",
    ast.In: "in",
    ast.NotEq: "!=",
    ast.IsNot: "is not",
    ast.NotIn: "not in",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
_NEGATED = {"!=": "==", "is not": "is", "not in": "in"}
# What terms call the methods whose own names are those of functions in `ops`.
_METHODS = {
    "count": "occurrences",
    "join": "joined_by",
    "reverse": "reverse_in_place",
    "split": "split_at",
}
# The functions that change a list, each with that list's position among its arguments.
_CHANGING = {
    **dict.fromkeys(("append", "insert", "pop", "put"), 0),
    **dict.fromkeys(
        ("clear", "extend", "remove", "repeat_in_place", "reverse_in_place", "sort"), 0
    ),
    **dict.fromkeys(("remove_random", "set_random", "insert_random"), 1),
}
# The functions that never look at a list's items, and so can run on a list of unknowns. Each has
# the number of its first arguments that must be known.
_SHALLOW = {"len": 1, "item": 2, "append": 1, "insert": 2, "pop": 2, "put": 2}
_SHALLOW |= {
    "clear": 1,
    "copy": 1,
    "extend": 2,
    "list": 1,
    "repeat_in_place": 2,
    "reverse_in_place": 1,
}


def rewrite(node: ast.AST) -> ast.AST | None:
    """The replacement for a node of generated Python, for `hooks.instrument`. If the result is
    None, the node gets the hooks that it has on a worker."""
    match node:
        case ast.If() | ast.IfExp():
            node.test = hook(node.test, "current", node.test)
        case ast.BoolOp(values=values):
            node.values = [hook(each, "current", each) for each in values]
        case ast.UnaryOp(ast.Not(), operand):
            node.operand = hook(operand, "current", operand)
        case ast.While(test):
            node.test = hook(test, "may_go_round", node.lineno, hook(test, "forks"), _truth(test))
        case ast.For(ast.Name(variable), items):
            node.iter = hook(items, "items", items, variable)
        case ast.UnaryOp(ast.USub(), operand):
            return hook(node, "plain", "negative", operand)
        case ast.BinOp(left, sign, right):
            return hook(node, "arithmetic", left, _SIGNS[type(sign)], right)
        case ast.AugAssign(ast.Name(name) as target, sign, value):
            before = ast.copy_location(ast.Name(name, ast.Load()), node)
            total = hook(node, "in_place", before, SIGNS[type(sign)], value)
            return ast.copy_location(ast.Assign([target], total), node)
        case ast.AugAssign(ast.Subscript(items, index), sign, value):
            update = hook(
                node, "update", hook(node, "place", items, index), SIGNS[type(sign)], value
            )
            return ast.copy_location(ast.Expr(update), node)
        case ast.Set(items):
            return ast.copy_location(ast.List(items, ast.Load()), node)
        case ast.Compare(left, [sign], [right]):
            return hook(node, "compare", left, _SIGNS[type(sign)], right)
        case ast.Slice(lower, upper, step):
            return hook(node, "plain", "slice", lower, upper, step)
        case ast.Subscript(items, index, ast.Load()):
            return hook(node, "plain", "item", items, index)
        case ast.Assign([ast.Subscript(items, index)], value):
            return ast.copy_location(ast.Expr(hook(node, "put", value, items, index)), node)
        case ast.JoinedStr():
            return hook(node, "plain", "join", *pieces(node, rewrite))
        case ast.Call(ast.Name("bool"), [value]):
            return _truth(value)
        case ast.Call(ast.Attribute(ast.Name("ticket"))):
            pass
        case ast.Call(ast.Attribute(ast.Name("ops"), name)):
            return _applied(node, _stored_name(getattr(ops, name)))
        case ast.Call(ast.Attribute(ast.Name("math"), name)):
            return _applied(node, name)
        case ast.Call(ast.Name(name)) if name in guards.BUILTINS or name == "Money":
            return _applied(node, name)
        case ast.Call(ast.Attribute(owner, name), arguments, options):
            return hook(node, "method", owner, name, *arguments, options=options)
    return None


def _stored_name(value: Any) -> str:
    """What a term calls one of our functions, or the value of a keyword argument."""
    return ops.STORED_NAMES.get(value, value.__name__) if callable(value) else str(value)


def _truth(test: ast.expr) -> ast.expr:
    return hook(test, "truth", test)


def _applied(node: ast.Call, name: str) -> ast.Call:
    call = hook(node, "apply", name, node.func, *node.args)
    call.keywords = node.keywords
    return call


def _item(items: Any, index: Any) -> Any:
    return charged(items[index]) if isinstance(index, slice) else items[index]


_PLAIN: dict[str, Callable[..., Any]] = {
    "negative": operator.neg,
    "slice": slice,
    "item": _item,
    "join": ops.join,
}


class Operations:
    """The functions that the rewritten Python of one run calls."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._rounds: Counter[int] = Counter()
        """For each `while`, by its line, the rounds so far that depended on an answer."""
        self._entries: Counter[str] = Counter()
        """For each loop variable, how many loops over an unknown list have used it."""

    def hooks(self) -> dict[str, Any]:
        own = (self.apply, self.plain, self.put, self.method, self.arithmetic, self.compare)
        loops = (self.items, self.may_go_round, self.forks, self.truth, self._world.current)
        return {
            f"__{each.__name__}": each
            for each in (self.in_place, self.place, self.update, *own, *loops)
        }

    def apply(self, name: str, function: Callable[..., Any], *values: Any, **options: Any) -> Any:
        """Calls a function if its arguments are known, and otherwise gives an unknown result."""
        world = self._world
        if name in _SHALLOW:
            needed = values[: _SHALLOW[name]]
            known = not any(isinstance(world.current(each), Unknown) for each in needed)
        else:
            known = world.is_known(list(values))
        if known:
            result = function(*values, **options)
        else:
            operands = [world.term_of(each) for each in values]
            operands += (term("option", key, _stored_name(o)) for key, o in options.items())
            result = world.derived(term(name, *operands), *values)
        if name in _CHANGING:
            changed = values[_CHANGING[name]]
            if not known or world.is_shared(changed):
                others = (each for each in values if each is not changed)
                world.does("use", term(name, *map(world.whole, others)))
            if known and name not in ("pop", "clear", "remove", "reverse_in_place", "sort"):
                # An unknown that is this list now holds the new item too.
                world.share(values[-1])
            world.change(changed, known=known)
        return result

    def plain(self, name: str, *values: Any) -> Any:
        return self.apply(name, _PLAIN[name], *values)

    def put(self, value: Any, items: Any, index: Any) -> None:
        self.apply("put", operator.setitem, items, index, value)

    def place(self, items: Any, index: Any) -> tuple[Any, Any, Any]:
        return items, index, self.plain("item", items, index)

    def update(self, at: tuple[Any, Any, Any], sign: str, value: Any) -> None:
        items, index, old = at
        self.put(self.in_place(old, sign, value), items, index)

    def in_place(self, old: Any, sign: str, value: Any) -> Any:
        # An unknown that a list is added to is a list, which other variables may hold too.
        is_list = type(old) is list or (isinstance(old, Unknown) and type(value) is list)
        if not is_list or sign not in ("+", "*"):
            return self.arithmetic(old, sign, value)
        if sign == "+":
            self.method(old, "extend", value)
        else:
            self.apply("repeat_in_place", lambda *_: guards.in_place(old, sign, value), old, value)
        return old

    def method(self, owner: Any, name: str, *values: Any, **options: Any) -> Any:
        if name in ("startswith", "endswith"):
            (affixes,) = values
            return any(
                self._test(name, owner, each, getattr(str, name))
                for each in (affixes if type(affixes) is tuple else [affixes])
            )

        def function(*_: Any, **__: Any) -> Any:
            return method(owner, name, *values, **options)

        return self.apply(_METHODS.get(name, name), function, owner, *values, **options)

    def _test(self, name: str, left: Any, right: Any, test: Callable[[Any, Any], bool]) -> bool:
        if self._world.is_known([left, right]):
            return test(guards.charged_for_comparison(left), right)
        return self._world.test(name, left, right, test)

    def _is_in(self, item: Any, holder: Any) -> bool:
        world = self._world
        is_short = type(world.current(holder)) is list and len(holder) <= MAX_ALTERNATIVES
        if is_short and not world.is_known([item, holder]):
            return any(self.compare(item, "==", each) for each in holder)
        return self._test("in", item, holder, contains)

    def arithmetic(self, left: Any, sign: str, right: Any) -> Any:
        world = self._world
        if world.is_known([left, right]):
            return guards.ARITHMETIC[sign](left, right)
        if sign in ("/", "//", "mod") and world.is_known(right) and right == 0:
            return guards.ARITHMETIC[sign](1, right)  # It fails whatever is divided.
        return world.arithmetic(left, sign, right)

    def compare(self, left: Any, sign: str, right: Any) -> bool:
        if sign in _NEGATED:
            return not self.compare(left, _NEGATED[sign], right)
        if sign == "in":
            return self._is_in(left, right)
        if not self._world.is_known([left, right]):
            return self._world.compare(left, "==" if sign == "is" else sign, right)
        if sign == "is":
            return left is right
        return COMPARISONS[sign](guards.charged_for_comparison(left), right)

    def items(self, items: Any, variable: str) -> Iterator[Any]:
        """What a `for` goes through: a known list's items, or a few rounds of unknown ones."""
        world, done = self._world, 0
        if not isinstance(world.current(items), Unknown):
            for item in items:
                yield item
                done += 1
                if world.current(items) is not items:
                    break
            else:
                return
        world.does("use", world.whole(items))
        self._entries[variable] += 1
        time = self._entries[variable]
        loop = _at_time(term("loop") if variable == "_" else term("loop_of", variable), time)
        for number in range(done + 1, done + MAX_ROUNDS + 2):
            # Two loops over a named list must agree on its items. Any other list's term would make
            # the questions unreadable, so those are about the loop.
            if released.is_named((listed := world.term_of(items)).released):
                goes_on, item = term("has_item", listed, number), term("list_item", listed, number)
            else:
                goes_on = term("has_round", loop, number)
                item = _at_time(term("in_round", variable, number), time)
            if world.ask(Question("loop", goes_on)):  # A loop's first answer is "ended".
                return
            if number <= done + MAX_ROUNDS:
                yield world.derived(item, items)
        raise _too_many_rounds()

    def forks(self) -> int:
        return len(self._world.choices.forks)

    def truth(self, value: Any) -> bool:
        return bool(self._world.current(value))

    def may_go_round(self, line: int, forks_before: int, going_on: bool) -> bool:
        """Passes on a `while`'s test, and cuts a loop whose test has forked in too many rounds."""
        self._rounds[line] += going_on and self.forks() > forks_before
        if self._rounds[line] > MAX_ROUNDS:
            raise _too_many_rounds()
        if not going_on:
            self._rounds[line] = 0
        return going_on


def _at_time(subject: Term, time: int) -> Term:
    return term("again", subject, time) if time > 1 else subject


def _too_many_rounds() -> SearchCut:
    return SearchCut(
        f"Loops that outside data controls were followed for {MAX_ROUNDS} rounds at most."
    )
