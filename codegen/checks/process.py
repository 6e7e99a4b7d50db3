"""What goes wrong because every wake runs a long process from the top."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from codegen.analysis import Analysis, constant
from codegen.checks.waits import is_blank, sharing_a_deadline
from codegen.diagnostics import Problems, quoted
from codegen.limits import MAX_NAME
from codegen.tree import CALLS, GETS, RETURNS, Node, walk


@dataclass(frozen=True)
class _Place:
    """What surrounds a block."""

    function: str | None = None
    in_loop: bool = False
    in_once: bool = False
    loop_in_once: bool = False
    """The nearest loop is inside the nearest "once", so a break does not leave the "once"."""


def check_process(analysis: Analysis, problems: Problems) -> None:
    workspace = analysis.workspace
    if not workspace.long or analysis.ticket_type is None:
        return
    places = dict(_places(workspace.main, _Place()))
    for name in sorted(analysis.called()):
        places.update(_places([workspace.functions[name]], _Place(name)))
    places = {node: place for node, place in places.items() if not node.broken}

    sharing = sharing_a_deadline(workspace)
    for node, place in places.items():
        _block(node, place, problems)
        if node in sharing:
            problems.warn(
                node,
                "It has no deadline, but times out at once if another wait for the same thing "
                "with the same key has timed out.",
                "Give each wait a key of its own.",
            )
        elif (late := node.stacks.get("TIMEOUT")) and "DEADLINE" not in node.values:
            problems.never_runs(late[0], "the wait has no deadline", "Plug a date into the wait.")
    _idle(analysis, problems)
    _keys(places, analysis, problems)
    _readers(places, analysis, problems)
    _Sends(analysis, problems, sharing).check()


def _places(stack: list[Node], place: _Place) -> Iterator[tuple[Node, _Place]]:
    """Every block in a stack, however deep, with what surrounds it."""
    for node in stack:
        inner = place
        if node.spec.loop:
            inner = replace(place, in_loop=True, loop_in_once=True)
        elif node.spec.once:
            inner = replace(place, in_once=True, loop_in_once=False)
        for each in walk([node], stacks=False):
            yield each, inner if node.type == "controls_whileUntil" else place
        for branch in node.stacks.values():
            yield from _places(branch, inner)


def _block(node: Node, place: _Place, problems: Problems) -> None:
    """The checks that need only one block and its place."""
    if (name := node.typed("name")) is not None and not 0 < len(name.strip()) <= MAX_NAME:
        problems.error(node, f"A name must have from 1 to {MAX_NAME} characters.")
    jumps = node.type == "controls_flow_statements" and not place.loop_in_once
    if place.in_once and (jumps or node.type in RETURNS):
        problems.error(
            node,
            'This jumps out of a "once", which would then never finish.',
            'Set a variable here, and test it below the "once".',
        )
    if len(events := node.picked("events")) > len(set(events)):
        problems.error(node, "It names the same event twice.", "Pick two different events.")
    if (needed := node.spec.one_needed) and all(is_blank(node.values.get(n)) for n in needed):
        wanted = " or a ".join(name.lower() for name in needed)
        problems.error(node, f"It needs a {wanted}.", "Give one's name.")
    if node.spec.timer and place.in_once:
        problems.error(
            node,
            'The "once" would finish before this time has come, and never run this again.',
            'Move it out of the "once". It happens only once by itself.',
        )
    pauses = node.spec.waits and not node.spec.ends
    is_steady = (pauses or node.spec.timer) and any(map(_is_next_opening, node.values.values()))
    if (pauses or node.spec.effect == "task") and not is_steady and _counts_from_now(node):
        problems.warn(
            node,
            'Its time is counted from "now", so every wake puts it off.',
            'Pin it with "first value", or use "entered this status plus".',
        )
    if node.spec.once:
        inside = [each.spec for each in walk(node.stacks["DO"])]
        defers = any(each.waits and each.ends for each in inside)
        if defers and any(each.effect == "memory" for each in inside):
            problems.warn(
                node,
                'After the defer in it, the "remember" in it is not done again.',
                'To count passes, move both out of the "once".',
            )


def _idle(analysis: Analysis, problems: Problems) -> None:
    nodes = list(analysis.workspace.nodes())
    calls = (each for each in nodes if each.spec.effect == "call")
    branches = [each.stacks.get(name) for each in calls for name in ("ERROR", "FAILED")]
    alone = {each[0] for each in branches if each and len(each) == 1}
    for node in nodes:
        if node.spec.idle and node not in alone:
            message = "This belongs alone in the error or failed branch of a call."
            problems.error(node, message, "Remove it.")


def _is_next_opening(node: Node) -> bool:
    """Whether this is no working time at all after now, which a wake does not put off."""
    time, amount = node.values.get("TIME"), constant(node.values.get("AMOUNT"))
    return bool(node.picked("calendars") and amount == 0 and time and time.spec.varies)


def _counts_from_now(node: Node) -> bool:
    """Whether a date socket of the block holds the clock's time, or a date made from that."""
    return any(
        value.spec.output == "datetime" and (value.spec.varies or _counts_from_now(value))
        for name, value in node.values.items()
        if node.sockets[name].accepts == ("datetime",)
    )


def _subject(node: Node) -> tuple[str, ...] | None:
    """What a block's result is kept under, apart from its key: a sort of thing, then names."""
    if not node.spec.keeps_result:
        return None
    if node.spec.timer:
        # One timer may go without a key. Giving it one would repeat it for tickets that wait.
        return node.type, node.label, *(() if is_blank(node.values.get("KEY")) else ("keyed",))
    for source in node.spec.picks:
        return source, *sorted(node.picked(source))
    name = node.typed("name")
    return None if name is None else (node.type, name.strip())


def _keys(places: dict[Node, _Place], analysis: Analysis, problems: Problems) -> None:
    """Reports a kept result whose key is missing, never changes, or changes on every pass.

    That is an error for a call that changes something outside, and otherwise a warning.
    """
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
        insist = subject[0] == "operations" and subject[1] in changing
        report = problems.error if insist else problems.warn
        for node in nodes:
            place, key = places[node], node.values.get("KEY")
            if is_blank(key):
                key = None
            in_loop = place.in_loop or place.function in looped
            # A value block may be repeated: that is how an author reads its result again.
            twice = not node.spec.output and (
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
        each.spec.varies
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
    """The variables and functions whose values may come from the clock or from chance."""
    flows: list[tuple[tuple[str, str], Node]] = []
    for node in places:
        if "VAR" in node.fields:
            flows += [(("variable", node.fields["VAR"]), each) for each in node.values.values()]
        elif "RETURN" in node.values:
            flows.append((("function", node.fields["NAME"]), node.values["RETURN"]))
        elif node.type in CALLS and (function := analysis.function(node)):
            for n, name in enumerate(function.parameters[: node.items]):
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
    """Refuses a block that reads a payload or a result which no block of the handler gets."""
    got = {
        (subject[0], name) for node in places if (subject := _subject(node)) for name in subject[1:]
    }
    for node in places:
        if not (found := analysis.answer_field(node)):
            continue
        is_result = "results" in node.spec.picks
        source, verb = ("operations", "calls") if is_result else ("events", "takes")
        if (source, found[0]) not in got:
            problems.error(
                node,
                f"This is always null, because no block of this handler {verb} {quoted(found[0])}.",
                'To carry a value over from another status, "remember" it there.',
            )


@dataclass(eq=False)
class _Pending:
    """Some sends: this one, if any, and all of those in `earlier`. A set in its place would be
    copied at each send and each branch."""

    earlier: Sequence["_Pending"] = ()
    send: Node | None = None
    is_repeated: bool = False


class _Sends:
    """Warns of each send that a later pass would repeat: one that is in no "once", and after which
    the ticket can stay in its status."""

    def __init__(self, analysis: Analysis, problems: Problems, sharing: set[Node]) -> None:
        self.analysis = analysis
        self.problems = problems
        self._sharing = sharing
        self._repeated: set[Node] = set()
        self._functions: dict[Node, tuple[_Pending, bool]] = {}
        self._pauses = 0
        self._depth = 0
        operations = analysis.ticket_type.operations if analysis.ticket_type else ()
        self._retried = {each.name for each in operations if each.retries}

    def check(self) -> None:
        workspace = self.analysis.workspace
        for clause in workspace.clauses:
            left = self._stack(clause.stacks["DO"], _Pending())
            if clause is workspace.on_failure:
                self._pause(left)
        self._pause(self._stack(workspace.body, _Pending()))
        for node in workspace.nodes():
            if node in self._repeated:
                self.problems.warn(
                    node,
                    "The ticket can stay in its status after this, so a wake would send it again.",
                    'Put it in a "once".',
                )

    def _pause(self, sent: _Pending | None) -> None:
        """Notes that a pass can stop here, so the next pass would repeat these sends."""
        self._pauses += 1
        unmarked = [sent] if sent else []
        for each in unmarked:
            if not each.is_repeated:
                each.is_repeated = True
                unmarked += each.earlier
                self._repeated.update([each.send] if each.send else [])

    def _stack(self, stack: list[Node], sent: _Pending, once: bool = False) -> _Pending | None:
        """The sends that may be pending at the end of the stack, or None if nothing gets there."""
        for node in stack:
            if node.broken:
                continue
            if node.spec.effect == "delivery" and not once:
                sent = _Pending([sent], node)
            elif node.spec.waits or node.pick("operations") in self._retried:
                self._pause(sent)
            elif node.type in CALLS and (function := self.analysis.function(node)):
                left, pauses = self._function(function) if not once else (_Pending(), False)
                if pauses:
                    self._pause(sent)
                sent = _Pending([sent, left])
            if self.analysis.ends(node):
                return None
            if node.stacks:
                inside = once or node.spec.once
                ends = [self._stack(each, sent, inside) for each in node.stacks.values()]
                if node.spec.loop or node.spec.once:
                    ends.append(sent)
                taken = node.stacks if node in self._sharing else node.branches()
                open_ = [
                    end
                    for name, end in zip([*node.stacks, ""], ends, strict=False)
                    if end is not None and (not taken or name in taken)
                ]
                if not open_:
                    return None
                sent = _Pending(open_)
        return sent

    def _function(self, function: Node) -> tuple[_Pending, bool]:
        """The sends that are pending when a function returns, and whether a pass can stop in it."""
        if function not in self._functions and self._depth < 4:
            self._functions[function] = _Pending(), False
            before = self._pauses
            self._depth += 1
            left = self._stack(function.stacks["STACK"], _Pending())
            self._depth -= 1
            self._functions[function] = left or _Pending(), self._pauses > before
        return self._functions.get(function, (_Pending(), False))
