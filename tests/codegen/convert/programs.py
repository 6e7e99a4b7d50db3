"""Random programs and handlers, made from the manual's subset with no knowledge of the rules."""

import re
from dataclasses import dataclass, field, replace
from random import Random

from tests.codegen.convert.grammar import LITERALS, LOOPS, PARTS, RISKS, STATEMENTS, VALUES

HOLE = re.compile(r"<(\w+)>")
NAMES = {
    "i": ["n", "count", "größe"],
    "f": ["rate"],
    "b": ["ok"],
    "s": ["text", "name"],
    "l": ["xs", "ys"],
    "w": ["words"],
    "g": ["grid"],
    "a": ["value", "id"],
}
KINDS = {name: kind for kind, names in NAMES.items() for name in names}
CONSTANTS = {"LIMIT": "i", "SHARE": "f", "LABEL": "s"}
SHAPES = (
    *("if", "elif", "else", "while", "while True", "loop else", "break", "continue", "return"),
    *("maybe unset", "comment", "call", "default", "keyword", "recursion", "shared", "shadow"),
)


@dataclass
class Function:
    name: str
    kind: str
    parameters: list
    required: int
    takes_ticket: bool


@dataclass(frozen=True)
class Scope:
    readable: dict
    writable: dict
    functions: tuple = ()
    returns: str = ""
    in_loop: bool = False
    depth: int = 0


@dataclass
class Program:
    """`lines` has each line with the forms that went into it."""

    random: Random
    is_handler: bool
    tried: set
    """Forms that earlier programs have run. Others are preferred, so that few programs run all."""
    lines: list = field(default_factory=list)
    used: set = field(default_factory=set)
    serial: int = 0

    @property
    def python(self):
        return "".join(f"{line}\n" for line, _ in self.lines)

    def chance(self, share):
        return self.random.random() < share

    def pick(self, forms):
        new = [form for form in forms if form not in self.tried]
        return self.random.choice(new if new and self.chance(0.7) else forms)

    def fresh(self, stem):
        self.serial += 1
        return f"{stem}{self.serial}"

    def line(self, scope, text, *shapes):
        if self.is_handler:
            text = text.replace("print(", "ticket.log(")
        if not text.endswith(":") and self.chance(0.04):
            text, shapes = f"{text}  # Why: it's {self.serial} €.", (*shapes, "comment")
        self.lines.append(("    " * scope.depth + text, {*self.used, *shapes}))
        self.used = set()

    def fill(self, form, scope, room=2, quoted=False):
        """`quoted` is whether this is inside an f-string, where Python 3.11 limits quotes."""
        self.used.add(form)
        quoted = quoted or 'f"' in form

        def filled(match):
            hole = match[1]
            if hole in PARTS:
                return self.fill(self.pick(PARTS[hole]), scope, room, quoted)
            if hole.isupper():
                return self.variable(scope.writable, hole.lower())
            return self.value(hole, scope, room, quoted)

        return HOLE.sub(filled, form)

    def variable(self, names, kind):
        return self.random.choice([name for name in names if names[name] == kind])

    def value(self, kind, scope, room, quoted=False):
        if room <= 0 or self.chance(0.2):
            kind = self.random.choice({"n": "if", "a": "aaifbsl"}.get(kind, kind))
            if kind in scope.readable.values() and self.chance(0.55):
                text = self.variable(scope.readable, kind)
            else:
                text = self.random.choice(LITERALS[kind])
            if scope.functions and self.chance(0.1):
                return f"seen({'ticket, ' * self.is_handler}{text})"
            return text if text.isidentifier() or text[-1] in "']" else f"({text})"
        fitting = [f for f in scope.functions if f.kind == kind or kind == "a"]
        if fitting and self.chance(0.2):
            return self.call(self.random.choice(fitting), scope, room - 1, quoted)
        options = [form for form in VALUES[kind] if self.suits(form, scope, quoted)]
        form = self.pick(options)
        return f"({self.fill(form, scope, room - (not HOLE.fullmatch(form)), quoted)})"

    def suits(self, form, scope, quoted=False):
        if quoted and ('"' in form or "\\" in form):
            return False
        if self.is_handler and re.search(r"print\((\)|<\w>, )", form):
            return False
        return all(
            each.lower() in scope.writable.values() for each in re.findall("<([A-Z])>", form)
        )

    def call(self, function, scope, room, quoted=False):
        given = function.parameters[: self.random.randint(function.required, 3)]
        plain = self.random.randint(0, len(given)) if self.chance(0.4) else len(given)
        arguments = [
            f"{name}=" * (place >= plain) + self.value(KINDS[name], scope, room, quoted)
            for place, name in enumerate(given)
        ]
        if self.chance(0.1):
            arguments[plain:] = reversed(arguments[plain:])
        self.used |= {"call", "keyword" if plain < len(given) else "call"}
        self.used |= {"default"} if given != function.parameters else set()
        return f"{function.name}({', '.join(['ticket'] * function.takes_ticket + arguments)})"

    def block(self, scope, size):
        for _ in range(size):
            self.statement(scope)

    def body(self, scope, **changes):
        self.block(replace(scope, depth=scope.depth + 1, **changes), self.random.randint(1, 3))

    def statement(self, scope):
        roll, inner = self.random.random(), replace(scope, depth=scope.depth + 1)
        if scope.depth < 3 and roll < 0.2:
            self.random.choice([self.branch, self.loop, self.loop, self.repeat])(scope)
        elif roll < 0.32 and (scope.in_loop or scope.returns):
            word = self.random.choice(
                ["break", "continue"] * scope.in_loop + ["return"] * bool(scope.returns)
            )
            self.line(scope, self.fill("if <test>:", scope, 1))
            self.line(inner, self.leaving(scope) if word == "return" else word, word)
        elif roll > 0.99:
            name = self.fresh("late")
            self.line(scope, self.fill("if <a> or <b>:", scope, 1))
            self.line(inner, self.fill(f"{name} = <a>", scope))
            self.line(scope, f"print({name})", "maybe unset")
        elif roll > 0.93 and scope.functions:
            self.line(scope, self.call(self.random.choice(scope.functions), scope, 1))
        else:
            options = RISKS if self.chance(0.03) else STATEMENTS
            if self.chance(0.3):
                options = STATEMENTS[:10]
            form = self.pick([each for each in options if self.suits(each, scope)])
            self.line(scope, self.fill(form, scope, self.random.randint(0, 2) + ("print" in form)))

    def leaving(self, scope):
        return "return" if scope.returns == "-" else self.fill(f"return <{scope.returns}>", scope)

    def branch(self, scope):
        for word in ("if", *["elif"] * self.random.randint(0, 2)):
            self.line(scope, self.fill(f"{word} <test>:", scope), word)
            self.body(scope)
        self.otherwise(scope, "else", 0.5)

    def otherwise(self, scope, shape, share):
        if self.chance(share):
            self.line(scope, "else:")
            self.used.add(shape)
            self.body(scope)

    def loop(self, scope):
        form = self.pick([each for each in LOOPS if self.suits(each, scope)])
        names = {}
        for kind in LOOPS[form]:
            reused = kind in scope.writable.values() and self.chance(0.3)
            names[self.variable(scope.writable, kind) if reused else self.fresh("each")] = kind
        head, _, tail = form.partition(" in ")
        items = self.fill(tail, scope, 1)
        self.line(scope, f"{head.format(*names)} in {items}", form)
        if "<L>" in form:
            # Python's walk sees what the body does to the list.
            inner, walked = replace(scope, depth=scope.depth + 1), re.search("[xy]s", items)[0]
            self.line(inner, f"print([{', '.join(names)}])")
            self.line(inner, self.fill(f"{walked}[<end>] += 1", scope, 0))
        self.body(scope, readable=scope.readable | names, in_loop=True)
        self.otherwise(scope, "loop else", 0.15)

    def repeat(self, scope):
        name, inner = self.fresh("tries"), replace(scope, depth=scope.depth + 1)
        self.line(scope, f"{name} = 0")
        if self.chance(0.3):
            self.line(scope, "while True:", "while True")
            self.line(inner, f"if {name} >= 2:")
            self.line(replace(scope, depth=scope.depth + 2), "break")
        else:
            test = self.random.choice(["{} < 3", "{} < 3 and <a>", "not {} > 1", "3 - {}"])
            self.line(scope, f"while {self.fill(test.format(name), scope, 1)}:", "while")
        self.line(inner, f"{name} += 1")
        self.body(scope, readable=scope.readable | {name: "i"}, in_loop=True)
        self.otherwise(scope, "loop else", 0.15)

    def assign(self, scope, names):
        """Gives each name a first value, from what is set by then."""
        known = {name: kind for name, kind in scope.readable.items() if name not in names}
        for name in names:
            kind = KINDS[name]
            form = {"l": "<full>", "w": "<w> + ['z']"}.get(kind, f"<{kind}>")
            before = replace(scope, readable=dict(known), writable={}, functions=())
            self.line(scope, f"{name} = {self.fill(form, before, self.chance(0.3))}")
            known[name] = kind

    def function(self, scope, sharing):
        """Defines one, and gives the scope that can call it. `sharing` is `global` or the like."""
        names = self.random.sample(list(KINDS), 8)
        parameters, own = names[: self.random.randint(0, 3)], names[3:5]
        shared = names[5 : self.random.randint(5, 8)] if sharing else []
        required = self.random.randint(0, len(parameters))
        # A list as a default is shared between calls, which is not in the subset.
        while any(KINDS[name] in "lwg" for name in parameters[required:]):
            required += 1
        takes_ticket = self.is_handler and not sharing
        kind = self.random.choice("iifbsla-")
        made = Function(self.fresh("work"), kind, parameters, required, takes_ticket)
        heads = ["ticket"] * takes_ticket + parameters[:required]
        heads += [
            f"{n}={self.random.choice(LITERALS[KINDS[n]][:5])}" for n in parameters[required:]
        ]
        self.line(scope, f"def {made.name}({', '.join(heads)}):")
        writable = {name: KINDS[name] for name in (*parameters, *own, *shared)}
        inner = Scope(scope.readable | writable, writable, scope.functions, kind)
        inner = replace(inner, depth=scope.depth + 1)
        if shared:
            self.line(inner, f"{sharing} {', '.join(shared)}")
        self.used |= {"shared" if shared else "shadow"}
        self.assign(inner, own)
        self.block(inner, self.random.randint(1, 4))
        if kind != "-" and (kind != "a" or self.chance(0.7)):
            self.line(inner, self.leaving(inner))
        return replace(scope, functions=(*scope.functions, made))

    def recursion(self, scope):
        name, ticket = self.fresh("down"), "ticket, " * self.is_handler
        own = {"n": "i", "count": "i"}
        inner = Scope(scope.readable | own, {"count": "i"}, scope.functions, "i", depth=1)
        self.line(scope, f"def {name}({ticket}n):")
        self.assign(inner, ["count"])
        self.line(inner, "if not 0 < n < 4:")
        self.line(replace(inner, depth=2), self.leaving(inner))
        self.statement(inner)
        self.line(inner, f"return {name}({ticket}n - 1) + count * n", "recursion")
        made = Function(name, "i", ["n"], 1, self.is_handler)
        return replace(scope, functions=(*scope.functions, made))

    def write(self):
        scope = Scope(dict(CONSTANTS), {})
        self.line(scope, "import math")
        if self.is_handler:
            self.line(scope, 'QUEUE = "parcel:HELD"')
        for name, kind in CONSTANTS.items():
            self.line(scope, f"{name} = {self.random.choice(LITERALS[kind])}")
        # It shows in which order, and how often, values are worked out.
        self.line(scope, f"def seen({'ticket, ' * self.is_handler}what):")
        self.line(replace(scope, depth=1), "print(what)")
        self.line(replace(scope, depth=1), "return what")
        if self.chance(0.4):
            scope = self.recursion(scope)
        if self.is_handler:
            scope = self.function(scope, "")
            self.line(scope, "async def handle(ticket):")
            scope = replace(scope, depth=1)
        scope = replace(scope, readable=scope.readable | KINDS, writable=KINDS)
        self.assign(scope, KINDS)
        for _ in range(self.random.randint(1, 2)):
            scope = self.function(scope, "nonlocal" if self.is_handler else "global")
        self.block(scope, 12)
        self.line(scope, f"print([{', '.join(KINDS)}])")
        if self.is_handler:
            self.line(scope, self.fill("ticket.defer(60 + <few>)", scope, 1))
        return self


def risk(seed, form):
    """A short program around a statement that may fail, since only one can in each program."""
    made, scope = Program(Random(seed), False, frozenset()), Scope(KINDS, KINDS)
    made.line(scope, "import math")
    statement = made.fill(form, scope, 0)
    names = [name for name in KINDS if re.search(rf"\b{name}\b", statement)]
    made.assign(Scope({}, {}), names)
    made.line(scope, statement)
    made.line(scope, f"print([{', '.join(names)}])")
    return made


def program(seed, is_handler, tried=frozenset()):
    return Program(Random(seed), is_handler, tried).write()
