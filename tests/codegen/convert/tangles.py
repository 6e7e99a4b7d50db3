"""Short random programs over three names, which may be unset, shadowed, shared or of any kind."""

import re
from random import Random

from tests.codegen.convert.grammar import forms

VALUES = forms("""
    1 ; 2 ; 0 ; 0 ; 1.5 ; None ; True ; 'a' ; [1, 2] ; [3] ; @ ; @ ; @ ; [@, @][1] ; @ or 3
    @ and @ ; @ + @ ; @ == @ ; str(@) ; CALL ; CALL ; [@, CALL, @] ; @ if @ else 0
""")
SIMPLE = forms("""
    @ = $ ; @ = $ ; @ = $ ; @ = None ; @ = 0 ; @ += 1 ; @ += $ ; @ = @ + 1 ; @ *= 2 ; @ = @ = $
    @, @ = $, $ ; @, @ = @, @ ; @, @ = [$, $] ; print(@) ; print(@) ; print($) ; print($) ; CALL ; @
""")
BRANCHES = forms("if $: ; if not @: ; if @ is None:")
LOOPS = forms("""
    for @ in range(2): ; for @ in range(0): ; for @ in range(3, 1, -1): ; for @ in [$, $]:
    for @ in []: ; for _ in range(2): ; for @, @ in enumerate([$, 5]): ; for @ in reversed([@, 5]):
    for @, @ in zip([@, 4], 'xy'): ; for @ in range(len(str(@)[:2])): ; while @:
""")


def tangle(seed, is_handler):
    random, calls = Random(seed), []

    def filled(form):
        form = re.sub(r"\$", lambda _: f"({random.choice(VALUES)})", form)
        form = re.sub("CALL", lambda _: random.choice(calls or ["len('a')"]), form)
        return re.sub("@", lambda _: random.choice("abc"), form)

    def indented(lines):
        return [f"    {line}" for line in lines]

    def block(size, exits=(), depth=0):
        for _ in range(size):
            roll = random.random()
            if depth < 2 and roll < 0.3:
                head = random.choice(LOOPS if roll < 0.15 else BRANCHES)
                inner = (*exits, "break", "continue") if head in LOOPS else exits
                yield filled(head)
                yield from indented(block(random.randint(1, 2), inner, depth + 1))
                if head.startswith("while"):
                    yield "    break"
                if random.random() < 0.3:
                    yield "else:"
                    yield from indented(block(1, exits, depth + 1))
            else:
                yield filled(random.choice(exits if exits and roll > 0.85 else SIMPLE))

    def first_values(names):
        values = ["1", "2", "0", "3", "1.5", "None", "[1]"]
        return [f"{name} = {random.choice(values)}" for name in names if random.random() < 0.95]

    lines = first_values("abc")
    for function in "fg"[: random.randint(0, 2)]:
        names = random.sample("abc", 3)
        taken, shared = random.randint(0, 1), random.randint(1, 3)
        body = first_values(names[shared:])
        if names[1:shared]:
            body.insert(0, f"{'nonlocal' if is_handler else 'global'} {', '.join(names[1:shared])}")
        body += block(random.randint(1, 3), ("return", "return $", "return @"))
        lines += [f"def {function}({names[0] * taken}):", *indented(body)]
        calls.append(f"{function}({'@' * taken})")
    lines += [*block(4), *map(filled, calls), "print([a, b, c])"]
    if is_handler:
        # `nonlocal` needs each name to be the handler's, set or not.
        body = indented(["if ticket.refusal:", "    a = b = c = 0", *lines, "ticket.defer(60)"])
        lines = ['QUEUE = "parcel:HELD"', "async def handle(ticket):", *body]
    return "\n".join([*lines, ""]).replace("print(", "ticket.log(" if is_handler else "print(")
