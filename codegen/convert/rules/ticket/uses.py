"""Recognising a use of `ticket` or `ops`, and matching its arguments with a block's parts."""

import ast
from dataclasses import dataclass

from blocks.handler import SECONDS_IN
from blocks.model import Choice, Number, Text, Value
from codegen.convert.rewriting import has_effects
from codegen.convert.rules.idioms import dotted
from codegen.convert.scopes import Scope
from codegen.convert.source import Refusal, Source
from codegen.convert.vocabulary import signature
from codegen.diagnostics import quoted
from codegen.spellings import SPELLINGS, Spelling, tidied
from codegen.tree import Node

Parts = dict[str, Node | list[Node] | str | float | None]

_MAX_PIECES = 40
"""Constants may be made of each other, in a ring or twice over at each step."""
_UNITS = {seconds: unit for unit, seconds in SECONDS_IN.items() if seconds > 1}


def called(at: ast.AST) -> str:
    """The name that an expression, or a statement that is only one, calls."""
    at = at.value if isinstance(at, ast.Expr) else at
    at = at.value if isinstance(at, ast.Await) else at
    return dotted(at.func) if isinstance(at, ast.Call) else ""


def check_place(at: ast.expr, spelling: Spelling, source: Source) -> None:
    if source.queue is None and spelling.name.startswith("ticket."):
        raise source.refuse(
            at,
            "Only a handler has a ticket, and this file is a plain program.",
            'Write QUEUE = "type:STATUS", and put this in `async def handle(ticket):`.',
        )


def the_call(at: ast.expr, source: Source) -> ast.Call:
    """The call in an expression that `called` names, if it is awaited as it should be."""
    spelling = SPELLINGS[called(at)]
    name = spelling.name
    check_place(at, spelling, source)
    if spelling.parameters is None:
        raise source.refuse(at, f"`{name}` is a value, not a method.", "Leave out the brackets.")
    if spelling.spec.awaited and not isinstance(at, ast.Await):
        why = f"`{name}` does nothing without `await`."
        raise source.refuse(at, why, f"Write `await {name}(…)`.")
    if isinstance(at, ast.Await) and not spelling.spec.awaited:
        raise source.refuse(at, f"`{name}` cannot be awaited.", "Leave out `await`.")
    call = at.value if isinstance(at, ast.Await) else at
    assert isinstance(call, ast.Call)
    return call


def fixed_text(at: ast.expr, source: Source) -> str | None:
    """The text that is written here, or that constants hold, alone or joined."""
    pending, pieces, names = [(at, source.names.scope)], list[str](), set[str]()
    for _ in range(_MAX_PIECES):
        if not pending:
            source.inlined |= names
            return "".join(pieces)
        piece, scope = pending.pop()
        match piece:
            case ast.Constant(str(text)):
                pieces.append(text)
            case ast.BinOp(left, ast.Add(), right):
                pending += (right, scope), (left, scope)
            case ast.JoinedStr(parts):
                pending += ((each, scope) for each in reversed(parts))
            case ast.FormattedValue(value, -1, None):
                pending.append((value, scope))
            case ast.Name(name) if (home := scope.owner(name)) and _is_fixed(piece, home, source):
                names.add(name)
                pending.append((home.constants[name], home))
            case _:
                break
    return None


def _is_fixed(at: ast.Name, home: Scope, source: Source) -> bool:
    if (value := home.constants.get(at.id)) is None or at.id in source.names.set_by_functions:
        return False
    inputs = ast.walk(home.definition.args) if home.definition else ()
    is_given = any(isinstance(each, ast.arg) and each.arg == at.id for each in inputs)
    return not (is_given or (home.outer and value.lineno > at.lineno))


def text_in(at: ast.expr, what: str, source: Source) -> str:
    """A text that a block holds in a field, and so must be known before the handler runs."""
    if (text := fixed_text(at, source)) is not None:
        return text
    instead = "Write it in quotes. To choose between several, write an `if` with a call for each."
    if what == "reason":
        instead = f"{instead} What else varies can go to `ticket.log`."
    elif what == "amount":
        instead = 'Write it in quotes, such as "9.50", so that it is exact.'
    elif what == "name":
        instead = "Write it in quotes. What varies may go in `key=`, where there is one."
    raise source.refuse(at, f"The {what} must be a fixed text.", instead)


@dataclass
class Use:
    """A call, with the argument for each parameter that it gives, in the order written."""

    at: ast.Call
    spelling: Spelling
    given: dict[str, ast.expr]
    source: Source

    @classmethod
    def of(cls, at: ast.expr, source: Source) -> "Use":
        call, spelling = the_call(at, source), SPELLINGS[called(at)]
        use = cls(call, spelling, {}, source)
        names = list(spelling.parameters or ())
        for each in (*call.args, *call.keywords):
            if isinstance(each, ast.Starred) or (isinstance(each, ast.keyword) and not each.arg):
                raise use._wrong(each, "cannot take its arguments from `*` or `**`")
        if len(call.args) > len(names):
            raise use._wrong(call.args[len(names)], "is given too many arguments")
        use.given.update(zip(names, call.args, strict=False))
        for each in call.keywords:
            assert each.arg
            if each.arg not in names:
                raise use._unknown(each)
            if each.arg in use.given:
                raise use._wrong(each, f"is given `{each.arg}` twice")
            use.given[each.arg] = each.value
        for name in names:
            if name not in use.given and not spelling.is_optional(name):
                raise use._wrong(call, f"needs the argument `{name}`")
        use._check_order(names)
        return use

    def _wrong(self, at: ast.expr | ast.keyword, why: str, instead: str = "") -> Refusal:
        instead = instead or f"Write `{signature(self.spelling)}`."
        return self.source.refuse(at, f"`{self.spelling.name}` {why}.", instead)

    def _unknown(self, keyword: ast.keyword) -> Refusal:
        name, parameters = keyword.arg or "", self.spelling.parameters or {}
        instead = self.source.problems.did_you_mean(name, parameters)
        if "ARGUMENTS" in parameters.values() and not instead.startswith("Did"):
            instead = f'What it passes on goes in a dictionary: `{{"{name}": …}}`.'
        return self._wrong(keyword, f"has no parameter `{name}`", instead)

    def _check_order(self, names: list[str]) -> None:
        """A block works out its sockets in its own order, and Python in the order written."""
        written = [name for name, each in self.given.items() if not isinstance(each, ast.Constant)]
        wanted = sorted(written, key=names.index)
        if written != wanted and any(has_effects(self.given[e], self.source) for e in written):
            why = "has arguments that may affect each other, in another order than its block's"
            raise self._wrong(self.at, why, f"Write them in the order {', '.join(wanted)}.")

    def text(self, parameter: str) -> str:
        part = self.spelling.part(parameter)
        what = "reason" if isinstance(part, Text) and part.holds == "reason" else parameter
        return text_in(self.given[parameter], what.replace("_", " "), self.source)

    def block(self, type: str = "", **more: list[Node] | str) -> Node:
        parts: Parts = {
            part.name: self._part(name) for name in self.given if (part := self.spelling.part(name))
        }
        return self.source.block(self.at, type or self.spelling.type, **(parts | more))

    def _part(self, parameter: str) -> Node | str | float | None:
        at, source = self.given[parameter], self.source
        match self.spelling.part(parameter):
            case Value("ARGUMENTS"):
                return _arguments(at, source)
            case Value("SECONDS"):
                return _as_duration(source.value(at), at, source)
            case Value():
                return source.value(at)
            case Number() if isinstance(at, ast.Constant) and type(at.value) in (int, float):
                assert isinstance(at.value, int | float)
                return at.value
            case Number():
                raise self._wrong(at, f"needs a fixed number as `{parameter}`")
            case Choice(options=options):
                by_word = {self.spelling.words.get(each, each): each for each in options}
                if (word := self.text(parameter)) not in by_word:
                    instead = source.problems.did_you_mean(word, by_word)
                    raise self._wrong(at, f"has no {parameter} {quoted(word)}", instead)
                return by_word[word]
            case Text() as part:
                return self._typed(parameter, part)
        return self.text(parameter)

    def _typed(self, parameter: str, part: Text) -> str:
        at = self.given[parameter]
        if part.holds == "amount" and isinstance(at, ast.Constant) and type(at.value) is int:
            return ast.unparse(at)
        if (text := self.text(parameter)) != (tidy := tidied(part, text)):
            why = f"The block would read {quoted(text)} as {quoted(tidy)}."
            raise self.source.refuse(at, why, f"Write {quoted(tidy)}.")
        return text


def _as_duration(seconds: Node, at: ast.expr, source: Source) -> Node:
    """`3 * 86400` as "3 days", which is written the same way."""
    if seconds.type == "math_arithmetic" and seconds.fields["OP"] == "MULTIPLY":
        amount, factor = seconds.values.get("A"), seconds.values.get("B")
        is_whole = factor and factor.type == "math_number" and type(factor.number) is int
        if factor and is_whole and (unit := _UNITS.get(int(factor.number))):
            return source.block(at, "usher_duration", AMOUNT=amount, UNIT=unit)
    return seconds


def _arguments(at: ast.expr, source: Source) -> Node | None:
    """The chain of argument blocks for a dictionary."""
    links = [
        (place, name, source.value(value)) for place, name, value in entries(at, "argument", source)
    ]
    chain = None
    for place, name, value in reversed(links):
        chain = source.block(place, "usher_argument", NAME=name, VALUE=value, MORE=chain)
    return chain


def entries(
    at: ast.expr, what: str, source: Source
) -> list[tuple[ast.expr | ast.keyword, str, ast.expr]]:
    """The place, the key and the value of each entry of a dictionary that is written out."""
    match at:
        case ast.Constant(None):
            return []
        case ast.Dict(keys, values) if None not in keys:
            pairs = zip(filter(None, keys), values, strict=True)
            return [(key, text_in(key, f"{what}'s name", source), value) for key, value in pairs]
        case ast.Call(ast.Name("dict"), [], keywords) if all(each.arg for each in keywords):
            return [(each, each.arg or "", each.value) for each in keywords]
    raise source.refuse(
        at,
        f"Each {what} must be named here, in a dictionary.",
        'Write `{"name": value}`. The values may be variables.',
    )
