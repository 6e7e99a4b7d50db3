"""Seeded random workspaces with all that makes a difference to their Python's bytes."""

import json
from contextlib import suppress

from blocks.catalogue import CATALOGUE
from blocks.model import Number
from codegen import CompileError, compile_workspace
from tests.codegen import build, long
from tests.codegen.generator import AWKWARD_TEXT, Generator

PLAIN_NAMES = ("a", "b", "total", "Total", "x y", "x_y", "x_y_2", "class_", "A", "Z z", "QUEUE")
NUMBERS = (180, 60, 86400, 0.1, -0.5, 1e-7, 2.0**53, 1e20, -1e21, 1e300, "Infinity", "-Infinity")
WORDS = (
    *AWKWARD_TEXT,
    "\n",
    "\n\n",
    "\n  ",
    "#",
    "type: x",
    '# "noqa"',
    "ruff: noqa",
    "!",
    "-" * 99,
)
QUEUES = ((None, None), (build.QUEUE, build.CONTRACT), ("sale:OPEN", long.CONTRACT))


class Varied(Generator):
    def comment(self):
        return " ".join(self.random.choices(WORDS, k=self.random.choice((1, 2, 12))))

    def workspace(self, size=6):
        random = self.random
        data = super().workspace(size)
        tops = data["blocks"]["blocks"]
        for function in tops[1:]:
            if random.random() < 0.3:
                function["inputs"].pop("RETURN", None)
        if self.contract is long.CONTRACT:
            for clause in ("usher_on_cancel", "usher_on_failure"):
                if random.random() < 0.3:
                    tops.append(self.block(CATALOGUE[clause], 2, ()))
        if not self.queue and random.random() < 0.3:
            tops.append({**self.value((), 2), "y": random.choice((-9, 9))})
        if self.queue and random.random() < 0.2:
            tops[0]["icons"] = {"comment": {"text": self.comment()}}
        notes = random.choice((0, 0, 1, 4))
        return {**data, "workspaceComments": [{"text": self.comment()} for _ in range(notes)]}

    def block(self, spec, depth, around, accepts=()):
        made = super().block(spec, depth, around, accepts)
        if self.random.random() < 0.05:
            made["icons"] = {"comment": {"text": self.comment()}}
        return made

    def field(self, spec, part, accepts):
        if isinstance(part, Number) and self.random.random() < 0.1:
            return self.random.choice(NUMBERS)
        return super().field(spec, part, accepts)


def compiled(seed, size=None):
    """A program, a handler or a long process by turns, or None if it does not compile."""
    queue, contract = QUEUES[seed % 3]
    texts = AWKWARD_TEXT if seed % 2 else PLAIN_NAMES
    generator = Varied(seed, queue, contract or build.CONTRACT, texts)
    data = generator.workspace(size or generator.random.randint(1, 6))
    with suppress(CompileError):
        return compile_workspace(json.dumps(data), contract)
    return None
