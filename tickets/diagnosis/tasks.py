"""What is said of a ticket that is a task, whatever its code: whom it waits for, and until when."""

from collections.abc import Iterator

from tickets.diagnosis import unable, words
from tickets.diagnosis.facts import Facts
from tickets.diagnosis.outlook import Outlook, Verdict
from tickets.diagnosis.task_facts import TaskFacts

_HANDLER_STOPPED = ("paused", "missing_capability", "no_worker", "processing_error")


def of_task(facts: Facts, task: TaskFacts, subject: str) -> Verdict:
    """`subject` begins the summary, as in "Its task"."""
    if task.row is None:
        return Verdict(
            f"{subject} waits for people, but has no task yet, so it is in nobody's inbox.",
            "If that lasts, ask a developer to run migrate, which opens it.",
        )
    times = " ".join(_times(facts, task))
    if task.is_stranded:
        cure = unable.cure(task)
        if facts.code in ("due", "running"):
            cure = f"First see whether its handler's pass assigns it. {cure}"
        if _will_escalate(facts, task) and task.row.escalates_to and not task.against_escalation:
            cure += f" Or wait for the escalation{_target(task)}."
        why = f"Nobody is able to act on it. {unable.cause(task)}"
        return Verdict(f"{subject} {_whom(facts, task)}. {why} {times}".strip(), cure)
    said = [f"{subject} {_whom(facts, task)}."]
    if task.row.assignee and not task.holder_can_act:
        said.append(unable.of_assignee(task))
    overdue = task.row.due_at and task.row.due_at <= facts.now
    outlook = Outlook.STUCK if overdue else Outlook.OPEN
    return Verdict(" ".join([*said, times]).strip(), _advice(task), outlook)


def _whom(facts: Facts, task: TaskFacts) -> str:
    assert task.row
    since = facts.ticket.status_entered_at
    if task.holder:
        whom, since = task.holder.get_username(), task.row.assigned_at or since
    elif task.groups:
        whom, since = _groups(task.groups), task.offered_at or since
    else:
        whom = _able(task) if task.able.users else "a person"
    if task.row.assigned_at and not task.holder:  # Nothing records when an assignment lapses.
        given = words.when(task.row.assigned_at, facts.now)
        return f"has waited for {whom} since a lapse of its last assignment, made at {given}"
    return f"has waited for {whom} since {words.when(since, facts.now)}"


def _groups(names: list[str]) -> str:
    return f"the group{'s' * (len(names) > 1)} {words.listed(names)}"


def _target(task: TaskFacts) -> str:
    """Words that follow "escalates". There are none if its handler has not said to whom."""
    if not (to := task.row and task.row.escalates_to):
        return ""
    whom = filter(None, (to["person"], to["groups"] and _groups(to["groups"])))
    return f" to {' or else '.join(whom) or 'nobody'}"


def _times(facts: Facts, task: TaskFacts) -> Iterator[str]:
    row, now = task.row, facts.now
    assert row
    if row.due_at:
        tense = "is due" if row.due_at > now else "is overdue: it was due"
        yield f"It {tense} at {words.when(row.due_at, now)}."
    if row.escalated_at:
        yield f"It was escalated at {words.when(row.escalated_at, now)}."
    if failure := task.failed_escalation:
        yield f"Its escalation at {words.clock(failure.at)} failed: {failure.arguments['why']}"
    if not row.escalates_at:
        return
    at, to = words.when(row.escalates_at, now), _target(task)
    if not _will_escalate(facts, task):
        yield f"An escalation{to} was planned for {at}, but takes place only if its handler runs."
    elif why := task.against_escalation:
        yield f"Its escalation{to}, at {at}, will fail as things stand: {why}"
    elif row.escalates_at > now:
        yield f"It escalates{to} at {at}."
    else:
        yield f"Its escalation{to} has been due since {at}."


def _will_escalate(facts: Facts, task: TaskFacts) -> bool:
    runs = facts.queue and facts.queue.version and facts.code not in _HANDLER_STOPPED
    return bool(runs and task.row and task.row.escalates_at)


def _advice(task: TaskFacts) -> str:
    """It quotes no action's label, which would count as advice to its reader to press that."""
    if task.holder_can_act:
        who = task.holder.get_username()
        return f"It is up to {who} to act, in their inbox. A lead can reassign it."
    if not task.able.users:
        return "Too many people might be able to act to ask each. A lead can assign it to one."
    # Lists have it only once reconciliation has released it.
    where = "on the task's page" if task.holder else "in their inbox"
    return f"It is up to {_able(task)} to take it, {where}. A lead can assign it."


def _able(task: TaskFacts) -> str:
    return unable.names(task.able, "or")
