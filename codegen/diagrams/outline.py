"""The outline of a diagram: each block as steps, nested as the blocks are and not yet laid out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, get_args

from codegen.analysis import Analysis
from codegen.checks.flow import Control
from codegen.diagnostics import Problems, printable
from codegen.diagrams.words import details, ending, phrase, sentence
from codegen.tree import CALLS, DECLARE, IFS, Node, walk

Event = Literal["start", "end", "catch", "boundary", "break", "continue"]
Task = Literal["script", "service", "send", "call"]
Gateway = Literal["choice", "race", "loop", "join"]
Kind = Event | Task | Gateway
TASKS, GATEWAYS = get_args(Task), get_args(Gateway)
Trigger = Literal["", "message", "timer", "conditional", "error", "escalation"]
Tone = Literal["", "moved", "deferred", "stale", "error"]

_LINES_IN_A_TASK = 3

# Any action or call can end the pass in these ways, so each is drawn once, beside the handler.
_MISHAPS: dict[str, tuple[str, str, Tone]] = {
    "stale": ("An action is stale", "Stops, and commits no more", "stale"),
    "error": ("An action fails", "Ends in an error", "error"),
    "refused": ("A required action is refused", "Ends in an error", "error"),
    "retry": ("A call fails, with a retry left", "Deferred, to try again", "deferred"),
    "unhandled": ("A call's error is not handled", "Ends in an error", "error"),
}


@dataclass(eq=False)
class Way:
    """One way out of a step that forks."""

    label: str
    steps: list["Step"]
    answer: str = ""
    """The answer that a scenario records for the forking step when it takes this way."""


@dataclass(eq=False)
class Step:
    """One event, task or gateway."""

    kind: Kind
    text: str = ""
    trigger: Trigger = ""
    tone: Tone = ""
    ways: list[Way] = field(default_factory=list)
    about: str = ""
    """The name of the action, operation, function or mishap that the step stands for."""
    retried: bool = False
    notes: list[str] = field(default_factory=list)
    blocks: list[str] = field(default_factory=list)
    """The ids of the statements that the step draws."""
    statement: str = ""
    """For a function call, the id of the statement that makes it."""
    enters: str = ""
    """The id of the statement that begins with this step."""
    goes_on: bool = field(init=False)

    def __post_init__(self) -> None:
        forks_on = not self.ways or any(goes_on(way.steps) for way in self.ways)
        self.goes_on = self.kind == "loop" or (
            forks_on and self.kind not in ("end", "break", "continue")
        )


@dataclass
class Strand:
    """The steps that follow one start event: the body, a clause, a mishap or a function."""

    role: Literal["main", "clause", "mishap", "function"]
    title: str
    steps: list[Step]


def goes_on(steps: list[Step]) -> bool:
    """Whether control can reach whatever follows these steps."""
    return not steps or steps[-1].goes_on


def outline(analysis: Analysis) -> list[Strand]:
    """A workspace's strands. The main one is first, and the functions are last."""
    return _Outliner(analysis).strands()


class _Outliner:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.control = Control(analysis, Problems())
        self.mishaps: set[str] = set()
        self.in_function = False
        self.is_guarded = bool(analysis.workspace.on_failure)
        """Whether "on failure" catches an unhandled call among the blocks being outlined."""

    def strands(self) -> list[Strand]:
        workspace, root = self.analysis.workspace, self.analysis.workspace.root
        start = Step("start", "The ticket is due" if root else "Start")
        title = printable(root.fields["QUEUE"]) if root else "Program"
        found = [Strand("main", title, self._whole(start, root, workspace.body, self._run_out()))]
        if clause := workspace.on_cancel:
            start = Step("start", "A cancel has arrived", "message")
            end = Step("end", "The cancel is turned down, and the handler runs")
            steps = self._whole(start, clause, clause.stacks["DO"], end)
            found.append(Strand("clause", "On cancel", steps))
        if clause := workspace.on_failure:
            self.is_guarded = False
            start = Step("start", "A call's error is not handled", "error")
            steps = self._whole(start, clause, clause.stacks["DO"], self._run_out())
            found.append(Strand("clause", "On failure", steps))
            self.is_guarded = not any(node.type in CALLS for node in walk([clause]))
        self.in_function = True
        functions = list(map(self._function, workspace.functions.values()))
        for name, (cause, result, tone) in _MISHAPS.items():
            if name in self.mishaps:
                steps = [Step("start", cause, "error", about=name), Step("end", result, tone=tone)]
                found.append(Strand("mishap", "", steps))
        return found + functions

    def _function(self, node: Node) -> Strand:
        name = node.fields["NAME"]
        given = printable(", ".join(node.parameters))
        start = Step("start", f"Called with {given}" if given else "Called", about=name)
        last = [*self._calls_in(node), _return(node.values.get("RETURN"))]
        steps = self._whole(start, node, node.stacks["STACK"], *last)
        return Strand("function", f"Function {printable(name)}", steps)

    def _whole(self, start: Step, top: Node | None, stack: list[Node], *end: Step) -> list[Step]:
        if top:
            start.blocks, start.notes = [top.id], details(top)
        steps = [start, *self._stack(stack)]
        return [*steps, *end] if goes_on(steps) else steps

    def _run_out(self) -> Step:
        ticket_type = self.analysis.ticket_type
        if not ticket_type:
            return Step("end", "End")
        status = ticket_type.status(self.analysis.status)
        resting = status and status.resting
        text = "Rests until an event comes" if resting else "Runs off the end, and is deferred"
        return Step("end", text, tone="deferred")

    def _ending(self, text: str, tone: Tone) -> Step:
        """The event that ends the pass. In a function it is an escalation, since in BPMN a plain
        end event would end only the function."""
        return Step("end", text, "escalation" if self.in_function else "", tone)

    def _stack(self, nodes: list[Node]) -> list[Step]:
        """The steps of a stack, without the blocks that can never run."""
        steps: list[Step] = []
        reason = None
        for node in nodes:
            if node.type == DECLARE:
                continue
            own = self._steps(node)
            own[0].blocks, own[0].notes = [node.id], own[0].notes + details(node)
            made = [*self._calls_in(node), *own]
            first, last = made[0], steps[-1] if steps else None
            first.enters = node.id
            if last and last.kind == first.kind == "script":
                _merge(last, first)
                made = []
            elif last and last is reason and first.kind in ("service", "send"):
                first.text, first.enters = f"{first.text}\n{last.text}", last.enters
                first.blocks, first.notes = last.blocks + first.blocks, last.notes + first.notes
                steps.pop()
            reason = first if "reason" in node.spec.formats else None
            steps += made
            if not goes_on(steps):
                break
        return steps

    def _calls_in(self, statement: Node) -> list[Step]:
        """A step for each function that a statement's values call, innermost first."""
        values = _discarded_call(statement).values.values()
        nodes = reversed(list(walk(reversed(values))))
        calls = (self._function_call(node, statement) for node in nodes if node.type in CALLS)
        return list({step.about: step for step in calls}.values())

    def _function_call(self, node: Node, statement: Node) -> Step:
        function = self.analysis.function(node)
        assert function is not None
        return Step("call", phrase(node), about=function.fields["NAME"], statement=statement.id)

    def _steps(self, node: Node) -> list[Step]:
        """The steps that draw one statement."""
        value = node.values.get
        match node.type:
            case kind if kind in IFS:
                return [self._if(node)]
            case _ if node.spec.loop:
                return [self._loop(node)]
            case "controls_flow_statements" if node.fields["FLOW"] == "BREAK":
                return [Step("break", "Leave the loop")]
            case "controls_flow_statements":
                return [Step("continue", "Next round")]
            case _ if _discarded_call(node).type in CALLS:
                ended = [self._ending("The function has ended the pass", "")]
                call = self._function_call(_discarded_call(node), node)
                return [call, *ended] if self.control.ends(node) else [call]
            case "usher_return":
                return [_return(value("VALUE")) if self.in_function else self._run_out()]
            case "procedures_ifreturn":
                ways = [Way("yes", [_return(value("VALUE"))]), Way("no", [])]
                return [Step("choice", f"{phrase(value('CONDITION'))}?", ways=ways)]
        return self._by_traits(node)

    def _by_traits(self, node: Node) -> list[Step]:
        """The steps of a statement that is none of Blockly's own control blocks."""
        spec = node.spec
        if spec.effect == "action":
            return self._action(node)
        if spec.effect == "call":
            return self._outside_call(node)
        if spec.ends:
            return [self._ending(ending(node), "deferred" if spec.waits else "")]
        if spec.waits and node.stacks:
            return self._wait(node)
        if spec.waits:
            return [Step("catch", sentence(phrase(node)), "timer")]
        if spec.once:
            ways = [Way("no", self._stack(node.stacks["DO"]), "runs"), Way("yes", [])]
            name = printable((node.typed("name") or node.label).strip())
            return [Step("choice", f'Has "{name}" run in this stay?', ways=ways)]
        sends = spec.timer or spec.effect in ("delivery", "child")
        return [Step("send" if sends else "script", sentence(phrase(node)))]

    def _action(self, node: Node) -> list[Step]:
        action = self.analysis.action(node)
        assert action is not None
        attempted = node.spec.survives_refusal
        self.mishaps |= {"stale", "error"} if attempted else {"stale", "error", "refused"}
        verb = "Attempt" if attempted else "Require"
        task = Step("service", printable(f"{verb} {action.name}"), about=action.name)
        outcome = f", as {action.outcome}" if action.outcome else ""
        moved = printable(f"Moves to {action.target}{outcome}")
        ok = [self._ending(moved, "moved")] if action.target else []
        if not attempted:
            return [task, *ok]
        codes = f": {' or '.join(action.refusals)}" if action.refusals else ""
        ways = [Way("ok", ok, "ok"), Way(printable(f"refused{codes}"), [], "refused")]
        return [task, Step("choice", "Result?", ways=ways, about=action.name)]

    def _if(self, node: Node) -> Step:
        tests = [phrase(node.values.get(f"IF{n}")) for n in range(node.items)]
        stacks = [self._stack(node.stacks[f"DO{n}"]) for n in range(node.items)]
        stacks.append(self._stack(node.stacks["ELSE"]))
        if len(tests) == 1:
            question, labels = f"{tests[0]}?", ["yes", "no"]
        else:
            question = "Which holds first?"
            labels = [*(f"({n}) {test}" for n, test in enumerate(tests, 1)), "otherwise"]
        return Step("choice", question, ways=list(map(Way, labels, stacks)))

    def _loop(self, node: Node) -> Step:
        body = self._stack(node.stacks["DO"])
        if not body:
            return Step("script", sentence(phrase(node)))
        return Step("loop", sentence(phrase(node)), ways=[Way("each round", body)])

    def _wait(self, node: Node) -> list[Step]:
        ways = [
            Way("", [event, *self._stack(node.stacks[stack])], answer)
            for event, stack, answer in _awaited(node)
        ]
        if len(ways) > 1:
            return [Step("race", ways=ways)]
        return ways[0].steps

    def _outside_call(self, node: Node) -> list[Step]:
        assert self.analysis.ticket_type is not None
        (name,) = node.picked("operations")
        declared = next(each for each in self.analysis.ticket_type.operations if each.name == name)
        ways = [Way("", self._stack(node.stacks["OK"]), "ok")]
        faults = [("ERROR", " or ".join(declared.errors), "error")] if declared.errors else []
        for stack, label, answer in [*faults, ("FAILED", "failed for good", "failed")]:
            if node.stacks[stack]:
                ways.append(Way(printable(label), self._stack(node.stacks[stack]), answer))
            elif not self.is_guarded:
                self.mishaps.add("unhandled")
        forks = len(ways) > 1
        task = Step("service", printable(f"Call {name}"), ways=ways * forks, about=name)
        task.notes.append(f"Times out at {declared.timeout:g} s.")
        if declared.retries:
            self.mishaps.add("retry")
            task.retried = True
            task.text += f"\n(up to {len(declared.retries) + 1} tries)"
        return [task] if forks else [task, *ways[0].steps]


def _awaited(node: Node) -> Iterator[tuple[Step, str, str]]:
    """Each event that can end a wait, with the name of its stack and a scenario's answer for it."""
    if node.spec.needs == "children":
        yield Step("catch", "All children have ended", "conditional"), "ENDED", "yes"
    for event, stack in zip(node.picked("events"), node.stacks, strict=False):
        yield Step("catch", printable(f"{event} arrives"), "message"), stack, f"arrived {event}"
    if deadline := node.values.get("DEADLINE"):
        yield Step("catch", f"Deadline: {phrase(deadline)}", "timer"), "TIMEOUT", ""


def _discarded_call(statement: Node) -> Node:
    """The call that a "work out" block makes for its effects alone, or else the statement."""
    is_call = statement.type == "usher_discard" and statement.values["VALUE"].type in CALLS
    return statement.values["VALUE"] if is_call else statement


def _return(value: Node | None) -> Step:
    return Step("end", f"Return {phrase(value)}" if value else "Return")


def _merge(task: Step, more: Step) -> None:
    """Adds a simple statement to the task of the one above it."""
    task.blocks += more.blocks
    if (extra := len(task.blocks) - _LINES_IN_A_TASK) <= 0:
        task.text += f"\n{more.text}"
    else:
        shown = task.text.split("\n")[:_LINES_IN_A_TASK]
        task.text = "\n".join([*shown, f"and {extra:,} more"])
        task.notes.append(more.text)
    task.notes += more.notes
