"""What goes wrong because every wake runs a long process from the top."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from codegen.analysis import Analysis
from codegen.diagnostics import Problems, quoted
from codegen.limits import MAX_NAME
from codegen.tree import CALLS, DEFERS, EVENT_WAITS, GETS, Node, walk

_NAMED = ("usher_remember", "usher_recall", "usher_once", "usher_first_value")
_PAUSES = (*EVENT_WAITS, *DEFERS, "usher_wait_until", "usher_wait_children")
_VARYING = ("usher_now", "math_random_int", "math_random_float")


@dataclass(frozen=True)
class _Place:
    function: str | None = None
    in_loop: bool = False
    in_once: bool = False
    loop_in_once: bool = False
    """The nearest loop is inside the nearest once."""


def check_process(analysis: Analysis, problems: Problems) -> None:
    workspace = analysis.workspace
    if not workspace.long or analysis.ticket_type is None:
        return
    places = dict(_places(workspace.main, _Place()))
    for name in sorted(analysis.called()):
        places.update(_places([workspace.functions[name]], _Place(name)))
    places = {node: place for node, place in places.items() if not node.broken}

    for node, place in places.items():
        _block(node, place, problems)
    _keys(places, analysis, problems)
    _readers(places, analysis, problems)
    _Sends(analysis, problems).check()


def _places(stack: list[Node], place: _Place) -> Iterator[tuple[Node, _Place]]:
    for node in stack:
        inner = place
        if node.spec.loop:
            inner = replace(place, in_loop=True, loop_in_once=True)
        elif node.type == "usher_once":
            inner = replace(place, in_once=True, loop_in_once=False)
        for each in walk([node], stacks=False):
            yield each, inner if node.type == "controls_whileUntil" else place
        for branch in node.stacks.values():
            yield from _places(branch, inner)


def _block(node: Node, place: _Place, problems: Problems) -> None:
    if node.type in _NAMED and not 0 < len(node.fields["NAME"].strip()) <= MAX_NAME:
        problems.error(node, f"A name must have from 1 to {MAX_NAME} characters.")
    jumps = node.type == "controls_flow_statements" and not place.loop_in_once
    if place.in_once and (jumps or node.type == "procedures_ifreturn"):
        problems.error(
            node,
            'This jumps out of a "once", which would then never finish.',
            'Set a variable here, and test it below the "once".',
        )
    if node.type == "usher_wait_either" and node.fields["EVENT"] == node.fields["OTHER"]:
        problems.error(node, "It names the same event twice.", "Pick two different events.")
    if node.stacks.get("TIMEOUT") and "DEADLINE" not in node.values:
        problems.warn(
            node.stacks["TIMEOUT"][0],
            "This never runs, because the wait has no deadline.",
            "Plug a date into the wait.",
        )
    time = node.values.get("TIME" if node.type == "usher_wait_until" else "DEADLINE")
    if time and _moves(time):
        problems.warn(
            node,
            'Its time is counted from "now", so every wake puts it off.',
            'Pin it with "first value", or use "entered this status plus".',
        )
    if node.type == "usher_once":
        inside = {each.type for each in walk(node.stacks["DO"])}
        if "usher_remember" in inside and inside.intersection(DEFERS):
            problems.warn(
                node,
                'After the defer in it, the "remember" in it is not done again.',
                'To count passes, move both out of the "once".',
            )


def _moves(time: Node) -> bool:
    if time.type == "usher_date_plus" and "TIME" in time.values:
        return _moves(time.values["TIME"])
    return time.type == "usher_now"


def _subject(node: Node) -> tuple[str, ...] | None:
    """What a block's result is remembered under, apart from its key."""
    match node.type:
        case "usher_call":
            return "call", node.fields["OPERATION"]
        case "usher_wait_event" | "usher_take_event":
            return "event", node.fields["EVENT"]
        case "usher_wait_either":
            return "event", *sorted(node.fields.values())
        case "usher_once" | "usher_first_value":
            return node.type, node.fields["NAME"].strip()
    return None


def _keys(places: dict[Node, _Place], analysis: Analysis, problems: Problems) -> None:
    assert analysis.ticket_type is not None
    changing = {each.name for each in analysis.ticket_type.operations if each.changes}
    calls = defaultdict(list)
    alike = defaultdict(list)
    for node, place in places.items():
        if node.type in CALLS and (function := analysis.function(node)):
            calls[function.fields["NAME"]].append(place)
        elif subject := _subject(node):
            alike[subject].append(node)
    looped = analysis.with_callees(n for n, at in calls.items() if any(p.in_loop for p in at))
    shared = analysis.with_callees(name for name, at in calls.items() if len(at) > 1)
    varying = _varying(places, analysis)

    for subject, nodes in alike.items():
        insist = subject[0] == "call" and subject[1] in changing
        report = problems.error if insist else problems.warn
        for node in nodes:
            place, key = places[node], node.values.get("KEY")
            if key and key.type == "text" and not key.fields.get("TEXT"):
                key = None
            in_loop = place.in_loop or place.function in looped
            # Elsewhere, a second block of one name is the way to read the first one's result.
            twice = node.type in ("usher_call", "usher_once", *EVENT_WAITS) and (
                place.function in shared or sum(each.type == node.type for each in nodes[:50]) > 1
            )
            if key is None and (in_loop or twice):
                where = "is in a loop" if in_loop else "is used more than once"
                report(
                    node,
                    f"{quoted(subject[1])} {where}, and with no key only the first time counts.",
                    "Give it a key that tells the times apart, such as a counter from memory.",
                )
            elif key and in_loop and key.type in ("text", "math_number"):
                message = "Its key is the same each time round the loop, so only the first counts."
                report(node, message, "Use the loop's counter, or one from memory.")
            elif key and _varies(key, varying if insist else set(), analysis):
                report(
                    node,
                    "Its key comes from the clock or from chance, "
                    "so a repeated pass would have another.",
                    "Use a value that is the same on every pass, such as a counter from memory.",
                )


def _varies(value: Node, varying: set[tuple[str, str]], analysis: Analysis) -> bool:
    return any(
        each.type in _VARYING
        or "RANDOM" in (each.fields.get("WHERE"), each.fields.get("OP"))
        or _holder(each, analysis) in varying
        for each in walk([value], stacks=False)
    )


def _holder(node: Node, analysis: Analysis) -> tuple[str, str] | None:
    """The variable or function that a value block reads."""
    if node.type in GETS and not node.broken:
        return "variable", node.fields["VAR"]
    if node.type in CALLS and (function := analysis.function(node)):
        return "function", function.fields["NAME"]
    return None


def _varying(places: dict[Node, _Place], analysis: Analysis) -> set[tuple[str, str]]:
    """The variables and functions that the clock or chance can reach."""
    flows: list[tuple[tuple[str, str], Node]] = []
    for node in places:
        if "VAR" in node.fields:
            flows += [(("variable", node.fields["VAR"]), each) for each in node.values.values()]
        elif "RETURN" in node.values:
            flows.append((("function", node.fields["NAME"]), node.values["RETURN"]))
        elif node.type in CALLS and (function := analysis.function(node)):
            for n, name in enumerate(function.parameters):
                if value := node.values.get(f"ARG{n}"):
                    flows.append((("variable", name), value))
    found: set[tuple[str, str]] = set()
    # A longer chain of assignments than this is not worth a quadratic search.
    for _ in range(10):
        more = {name for name, value in flows if _varies(value, found, analysis)}
        if more == found:
            break
        found = more
    return found


def _readers(places: dict[Node, _Place], analysis: Analysis, problems: Problems) -> None:
    answered = {
        ("usher_result" if subject[0] == "call" else "usher_payload", name)
        for node in places
        if (subject := _subject(node)) and subject[0] in ("call", "event")
        for name in subject[1:]
    }
    for node in places:
        if (found := analysis.answer_field(node)) and (node.type, found[0]) not in answered:
            verb = "calls" if node.type == "usher_result" else "takes"
            problems.error(
                node,
                f"This is always null, because no block of this handler {verb} {quoted(found[0])}.",
                'To carry a value over from another status, "remember" it there.',
            )


class _Sends:
    """Finds each send outside a once after which the ticket can stay where it is."""

    def __init__(self, analysis: Analysis, problems: Problems) -> None:
        self.analysis = analysis
        self.problems = problems
        self._repeated: dict[Node, None] = {}
        self._functions: dict[Node, tuple[set[Node], bool]] = {}
        self._pauses = 0
        self._depth = 0
        operations = analysis.ticket_type.operations if analysis.ticket_type else ()
        self._retried = {each.name for each in operations if each.retries}

    def check(self) -> None:
        workspace = self.analysis.workspace
        for clause in workspace.clauses:
            left = self._stack(clause.stacks["DO"], set())
            if clause is workspace.on_failure:
                self._pause(left)
        self._pause(self._stack(workspace.body, set()))
        for node in workspace.nodes():
            if node in self._repeated:
                self.problems.warn(
                    node,
                    "The ticket can stay in its status after this, so a wake would send it again.",
                    'Put it in a "once".',
                )

    def _pause(self, sent: set[Node] | None) -> None:
        self._pauses += 1
        self._repeated.update(dict.fromkeys(sent or ()))

    def _stack(self, stack: list[Node], sent: set[Node], once: bool = False) -> set[Node] | None:
        """The sends that may be pending at the end of the stack, or None if nothing gets there."""
        for node in stack:
            if node.broken:
                continue
            if node.type == "usher_send" and not once:
                sent = sent | {node}
            elif node.type in _PAUSES or node.fields.get("OPERATION") in self._retried:
                self._pause(sent)
            elif node.type in CALLS and (function := self.analysis.function(node)):
                left, pauses = self._function(function) if not once else (set(), False)
                if pauses:
                    self._pause(sent)
                sent = sent | left
            action = self.analysis.action(node)
            if node.spec.ends or (node.type == "usher_require" and action and action.target):
                return None
            if node.stacks:
                inside = once or node.type == "usher_once"
                ends = [self._stack(each, sent, inside) for each in node.stacks.values()]
                if node.spec.loop or node.type == "usher_once":
                    ends.append(sent)
                taken = node.branches()
                open_ = [
                    end
                    for name, end in zip([*node.stacks, ""], ends, strict=False)
                    if end is not None and (not taken or name in taken)
                ]
                if not open_:
                    return None
                sent = set[Node]().union(*open_)
        return sent

    def _function(self, function: Node) -> tuple[set[Node], bool]:
        """What it leaves pending, and whether it can pause."""
        if function not in self._functions and self._depth < 4:
            self._functions[function] = set(), False
            before = self._pauses
            self._depth += 1
            left = self._stack(function.stacks["STACK"], set())
            self._depth -= 1
            self._functions[function] = left or set(), self._pauses > before
        return self._functions.get(function, (set(), False))
