"""Seeded random workspaces. They come from the catalogue, so a new block is covered unasked."""

import copy
from random import Random

from blocks.catalogue import CATALOGUE, names
from blocks.exact import EXACT, INPUTS
from blocks.model import Choice, Number, Pick, Stack, Text, Value, Variable
from blocks.process import PROCESS
from blocks.tasks import TASKS
from codegen.tree import CALLS, COMPARISONS, DECLARE, RETURNS
from tests.codegen.build import CONTRACT, QUEUE, as_block, stack, with_items

AWKWARD_TEXT = (
    *("", " ", "a", "b,c", "Hello wORLD", "12", "it's", '"', "'", '"""', "\\", "\\N{DASH}", "%s"),
    *("{x}", "{", "a\nb", "a\rprint(1)", "\x00", "\x0c", "\x85", "\u2028", "\u202e", "\ud800"),
    *("\t", "# noqa", "coding: latin-1", '");exit()#', "总数", "число", "😀", "\ufb01", "fi"),
    *("class", "None", "print", "ops", "ticket", "math", "handle", "__spend", "_", "1st", "l"),
    "a rather long text that helps to push a line of Python past its width",
)
NUMBERS = (0, 1, 1, 2, 2, 3, 4, 7, 10, -1, -3, 0.5, 2.5, 90, 1e21)
_PLAIN = ("boolean", "list", "number", "text")
_JUNK = (None, True, 0, -1, 1.5, 1e30, "", "x", "<mutation/>", [], [None], [{}], {}, {"block": 1})
_LEAVES = ("math_number", "text", "logic_boolean", "variables_get", "usher_now", "usher_money")


class Generator:
    """Most of its workspaces compile. With a queue they are handlers; without, plain programs."""

    def __init__(self, seed, queue=None, contract=CONTRACT, texts=AWKWARD_TEXT, standard=False):
        self.random = random = Random(seed)
        self.queue = queue
        self.texts = texts
        self.picks = names(contract, queue or QUEUE)
        self.ticket_type = contract.type((queue or QUEUE).partition(":")[0])
        self.contract = contract
        long = bool(queue and self.ticket_type.events)
        self.variables = [{"name": n, "id": f"v{i}"} for i, n in enumerate(random.sample(texts, 3))]
        self.functions = {
            name: random.sample(self.variables, random.randrange(3))
            for name in random.sample(texts, random.randrange(3))
        }
        self.types = [
            each
            for each in CATALOGUE.values()
            if not each.top
            and not each.idle
            and (queue or not each.needs_pass)
            and not (standard and each.message)
            and (self.functions or each.type not in CALLS)
            and each.output != "arguments"
            and each.type != DECLARE
            and (long or each not in PROCESS)
            and (each not in TASKS or self.picks["own_task"])
            and all(self.picks[part.source] for part in each.parts if isinstance(part, Pick))
        ]
        self.declares = not standard
        self.count = 0

    def workspace(self, size=6):
        body = self.statements(size, 3, ())
        start = [
            {**self.block(CATALOGUE["variables_set"], 2, ()), "fields": {"VAR": {"id": v["id"]}}}
            for v in self.variables[:2]
        ]
        top = stack(*self.own(self.variables[0]), *start, *body)
        if self.queue:
            top = {
                "type": "usher_handler",
                "fields": {"QUEUE": self.queue},
                "inputs": {"DO": {"block": top}},
            }
        tops = [top]
        for name, parameters in self.functions.items():
            function = self.block(CATALOGUE["procedures_defreturn"], 3, ("function",))
            if own := self.own(self.random.choice(self.variables)):
                if rest := function["inputs"].get("STACK"):
                    own[-1]["next"] = rest
                function["inputs"]["STACK"] = {"block": {**own[0], "next": {"block": own[1]}}}
            tops.append(
                {**function, "fields": {"NAME": name}, "extraState": {"params": parameters}}
            )
        return {"blocks": {"languageVersion": 0, "blocks": tops}, "variables": self.variables}

    def own(self, variable):
        """Now and then, the blocks that declare a variable and give it its first value."""
        if not self.declares or self.random.random() < 0.7:
            return []
        named = {"id": variable["id"]}
        return [
            {"type": DECLARE, "fields": {"OWN": named}},
            {
                "type": "variables_set",
                "fields": {"VAR": named},
                "inputs": {"VALUE": {"block": as_block(1)}},
            },
        ]

    def statements(self, count, depth, around):
        barred = {"controls_flow_statements": "loop", **dict.fromkeys(RETURNS, "function")}
        options = [
            each
            for each in self.types
            if not each.output and (each.type not in barred or barred[each.type] in around)
        ]
        options += [CATALOGUE["text_print"]] * 8
        options += [each for each in options if each.long and (each.waits or each.ends)] * 2
        return [self.block(self.random.choice(options), depth, around) for _ in range(count)]

    def value(self, accepts, depth):
        random = self.random
        options = [
            each
            for each in self.types
            if each.output
            and each.type != "usher_date"
            and (
                not accepts
                or each.output in accepts
                or random.random() < 0.2 * (each.output == "any")
            )
            and not (accepts and each.type == "usher_context")
        ]
        leaves = [each for each in options if each.type in _LEAVES]
        if "list" in accepts:
            leaves.append(CATALOGUE["lists_create_with"])
        if not options or depth < -2:
            return {"type": "variables_get", "fields": {"VAR": {"id": "v2"}}}
        simple = leaves and (depth <= 0 or random.random() < 0.4)
        return self.block(random.choice(leaves if simple else options), depth, (), accepts)

    def block(self, spec, depth, around, accepts=()):
        random = self.random
        self.count += 1
        fields, inputs = {}, {}
        made = {"type": spec.type, "id": f"b{self.count}", "fields": fields, "inputs": inputs}
        items = 0
        if spec.type in CALLS:
            name = random.choice(list(self.functions))
            made["extraState"] = {"name": name, "params": [v["name"] for v in self.functions[name]]}
            items = len(self.functions[name])
        elif spec.items:
            items = random.randrange(4) if spec.type != "controls_ifelse" else 0
            made["extraState"] = {spec.items.key: items, "hasElse": True}
            items += spec.items.extra
        if random.random() < 0.05:
            made["icons"] = {"comment": {"text": random.choice(self.texts)}}
        if random.random() < 0.02 and not spec.top and not spec.message:
            made["disabledReasons"] = ["MANUALLY_DISABLED"]

        for part in spec.parts:
            if not isinstance(part, Value | Stack):
                fields[part.name] = self.field(spec, part, accepts)
        for part in spec.parts:
            if not isinstance(part, Value | Stack):
                continue
            for name in [f"{part.name}{n}" for n in range(items)] if part.repeated else [part.name]:
                if child := self.input(spec, part, fields, depth - 1, around):
                    inputs[name] = {"block": child}
        return made

    def field(self, spec, part, accepts):
        choice = self.random.choice
        match part:
            case Choice():
                outputs = {
                    o: spec.output_when.get((part.name, o), spec.output) for o in part.options
                }
                fitting = (*accepts, spec.output) if accepts else None
                return choice(
                    [
                        option
                        for option, output in outputs.items()
                        if output == spec.output or (output and (not fitting or output in fitting))
                    ]
                )
            case Pick():
                return choice(self.picks[part.source])
            case Text():
                return part.default if spec.message else choice(self.texts)
            case Number():
                return choice(NUMBERS[:-1] if spec.loop else NUMBERS)
            case Variable():
                return {"id": choice(self.variables)["id"]}

    def arguments(self, fields):
        ticket_type, (name,) = self.ticket_type, fields.values()
        declared = {
            **{each.name: each.arguments for each in ticket_type.operations},
            **{each.name: each.fields for each in ticket_type.messages},
            **{each.name: each.inputs for each in self.contract.types},
            **{each.outcome: each.arguments for each in ticket_type.actions},
            **{each.name: each.arguments for each in ticket_type.actions},
        }
        return declared[name]

    def operand(self, spec, part, fields, depth):
        """What a block of exact Python needs in a socket, where not every value will do."""
        if spec.type != "usher_operator":
            return self.value(_PLAIN, depth)
        if part.name == "B" and fields["OP"].endswith("set"):
            return with_items("lists_create_with", self.value((), depth), 1)
        return as_block(self.random.choice([None, True])) if fields["OP"][:2] == "is" else None

    def input(self, spec, part, fields, depth, around):
        if part.name in ("ERROR", "FAILED") and self.random.random() < 0.2:
            return self.block(CATALOGUE["usher_go_on"], depth, around)
        if isinstance(part, Stack):
            count = self.random.randrange(3) if depth > 0 else 0
            return stack(*self.statements(count, depth, (*around, "loop") if spec.loop else around))
        if "arguments" in part.accepts:
            chain = None
            for each in self.arguments(fields):
                inputs = {
                    "VALUE": {"block": self.value((each.type,), depth)},
                    "MORE": {"block": chain},
                }
                chain = {"type": "usher_argument", "fields": {"NAME": each.name}, "inputs": inputs}
            return chain
        if part.when and fields[part.when[0]] not in part.when[1:]:
            return None
        if (
            spec in EXACT
            and part.name in INPUTS
            and (made := self.operand(spec, part, fields, depth))
        ):
            return made
        if not part.required and self.random.random() < 0.05:
            return None
        if spec.type == "logic_compare":
            return self.value(("number",), depth)
        if spec in EXACT and not part.accepts:
            return self.value(
                ("number",) if fields.get("OP") in COMPARISONS.values() else _PLAIN, depth
            )
        if part.name in ("AT", "AT1", "AT2", "BY") and self.random.random() < 0.8:
            return as_block(self.random.randint(1, 3))
        return self.value(part.accepts, depth)


def objects(data):
    """Every object in a JSON value."""
    pending = [data]
    while pending:
        each = pending.pop()
        if isinstance(each, dict):
            yield each
            pending.extend(each.values())
        elif isinstance(each, list):
            pending.extend(each)


def damage(data, random):
    """A copy with a few members removed, or replaced by junk or by another block's."""
    data = copy.deepcopy(data)
    holders = [each for each in objects(data) if each]
    for holder in random.sample(holders, min(3, len(holders))):
        key = random.choice(list(holder))
        if random.random() < 0.2:
            del holder[key]
        elif key == "type" and random.random() < 0.8:
            holder[key] = random.choice(list(CATALOGUE))
        else:
            holder[key] = copy.deepcopy(random.choice(_JUNK))
    return data
