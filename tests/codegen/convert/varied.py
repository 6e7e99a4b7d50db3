"""Seeded random workspaces with all that makes a difference to their Python's bytes."""

import json

from msgspec.structs import replace

from blocks import exact
from blocks.catalogue import CATALOGUE
from blocks.model import Number
from blocks.tasks import people_fields
from codegen import CompileError, compile_workspace
from tests.codegen import build, long
from tests.codegen.generator import AWKWARD_TEXT, Generator, objects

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
_PEOPLE = people_fields(long.SALE.actions[:1], has_tasks=True)
_SALE = replace(long.SALE, tasks=("OPEN",), context=(*long.SALE.context, *_PEOPLE))
LONG = replace(long.CONTRACT, types=(_SALE, long.LINE))
QUEUES = ((None, None), (build.QUEUE, build.CONTRACT), ("sale:OPEN", LONG))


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
                function["type"] = random.choice((function["type"], "procedures_defnoreturn"))
        if self.contract is LONG:
            for clause in ("usher_on_cancel", "usher_on_failure"):
                if random.random() < 0.3:
                    tops.append(self.block(CATALOGUE[clause], 2, ()))
        if not self.queue and random.random() < 0.3:
            tops.append({**self.value((), 2), "y": random.choice((-9, 9))})
        if self.queue and random.random() < 0.2:
            tops[0]["icons"] = {"comment": {"text": self.comment()}}
        notes = random.choice((0, 0, 1, 4))
        return {**data, "workspaceComments": [{"text": self.comment()} for _ in range(notes)]}

    def statements(self, count, depth, around):
        made = super().statements(count, depth, around)
        if made and self.contract is LONG and self.random.random() < 0.1:
            # Blocks that need another above them are too rare by chance.
            reads = build.say(long.payload("reserved.shelf")), build.say(long.answer("look.state"))
            goes_on = [build.block("usher_go_on")][: self.random.randrange(2)]
            asks = long.outside("look", ok=[made.pop(), reads[1]], error=goes_on)
            made.append(long.once("a", long.wait_for("reserved", reads[:1]), asks))
        return made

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
    """A program, a handler or a long process by turns, or None if it does not compile
    even without its faulty blocks."""
    queue, contract = QUEUES[seed % 3]
    texts = AWKWARD_TEXT if seed % 2 else PLAIN_NAMES
    generator = Varied(seed, queue, contract or build.CONTRACT, texts)
    if seed % 4 < 2:
        # With all blocks in the draw, two of Blockly's own would seldom meet.
        generator.types = [each for each in generator.types if each.category != exact.CATEGORY]
    data = generator.workspace(size or generator.random.randint(1, 6))
    for _ in range(3):
        try:
            return compile_workspace(json.dumps(data), contract)
        except CompileError as error:
            faulty = {each.block_id for each in error.diagnostics if each.severity == "error"}
            for block in objects(data):
                if "type" in block and block.get("id") in faulty:
                    block["enabled"] = False
    return None
