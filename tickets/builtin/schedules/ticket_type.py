import logging
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from cronsim import CronSimError
from django.core.exceptions import ValidationError
from django.utils import timezone

from blocks.renames import renamed
from handlers.record import Spawn
from tickets import Call, Explanation, Field, Refused, Status, TicketError, TicketType
from tickets.builtin.schedules import outlook, times
from tickets.declaring import registry
from tickets.engine import spawns
from tickets.engine.transactions import is_busy, is_not_the_apps_fault
from tickets.models import Queue, Schedule

logger = logging.getLogger(__name__)

ACTIVE, STOPPED = "ACTIVE", "STOPPED"

schedule = TicketType(
    "schedule",
    statuses=[
        Status(ACTIVE, "It spawns a child at each of its times.", handled=True),
        Status(STOPPED, "It spawns no more.", final=True),
    ],
    subjects=Schedule.objects.select_related("ticket"),
    inputs=[
        Field("cron"),
        Field("child"),
        Field("time_zone", optional=True),
        Field("inputs", "json", optional=True),
        Field("overlap", values=tuple(Schedule.Overlap.values), optional=True),
        Field("missed", values=tuple(Schedule.Missed.values), optional=True),
    ],
    context=[
        Field("next_at", "datetime", "Its next time, if it has one.", optional=True),
        Field("overlap", "text", "What to do while a child runs.", tuple(Schedule.Overlap.values)),
        Field("running", "number", "How many of its children are unfinished."),
    ],
    create_permission="tickets.add_schedule",
)


@schedule.context
def schedule_context(row: Schedule) -> dict[str, Any]:
    return {"next_at": row.next_at, "overlap": row.overlap, "running": outlook.running(row)}


@schedule.explain("paused", standing=True)
def what_resuming_does(row: Schedule) -> Explanation | None:
    queue = Queue.objects.filter(name=row.ticket.queue, paused=True)
    if not (row.ticket.paused or queue.exists()):
        return None
    number = outlook.gone_by(row, timezone.now())
    advice = f"If it is resumed now, {outlook.catching_up(row, number)}."
    if number < 2:
        advice += f" If several runs are missed first, {outlook.catching_up(row, 2)}."
    return Explanation(outlook.missed(number), advice)


@schedule.creator
def new_schedule(inputs: Mapping[str, Any], parent: Any) -> Schedule:
    row = Schedule(**{name: value for name, value in inputs.items() if value is not None})
    plan(row)
    return row


def plan(row: Schedule) -> None:
    """Check a new or edited schedule, and set its next time. Raises `ValidationError`."""
    now = timezone.now()
    if row.time_zone not in _time_zones():
        raise ValidationError({"time_zone": "Use a name such as Europe/Berlin."})
    try:
        row.next_at = next(times.after(row.cron, row.time_zone, now))
    except (CronSimError, StopIteration) as error:
        raise ValidationError({"cron": f"{str(error) or 'That time never comes'}."}) from None
    choices = [each.name for each in registry.types() if can_be_scheduled(each)]
    if row.child not in choices:
        raise ValidationError({"child": f"Choose from: {', '.join(choices) or 'none'}."})
    if not isinstance(row.inputs, dict):
        raise ValidationError({"inputs": "Give a JSON object."})
    _check_first_child(row, row.next_at, now)


def _check_first_child(row: Schedule, at: datetime, now: datetime) -> None:
    try:
        spawns.rehearse(schedule, row, _child(row, at, now), now)
    except TicketError as error:
        raise ValidationError({"inputs": error.detail}) from None
    except Exception as error:
        if is_not_the_apps_fault(error) or is_busy(error):
            raise
        # The exception's message may hold an input, so only the log gets it.
        logger.exception("A schedule could not make a %s", row.child)
        detail = f"Making one failed with {type(error).__name__}. The backend's log has more."
        raise ValidationError({"child": detail}) from None


@cache
def _time_zones() -> set[str]:
    """`ZoneInfo` looks a name up as a path and as a module, and fails in many ways on a bad one."""
    return available_timezones()


def _child_type(inputs: Mapping[str, Any]) -> list[TicketType]:
    """A child that cannot be scheduled is left out, for `plan` to refuse."""
    return [t for t in registry.types() if t.name == inputs.get("child") and can_be_scheduled(t)]


schedule.will_create = _child_type


def can_be_scheduled(each: TicketType) -> bool:
    has_maker = each.subjects is None or each.make_subject is not None
    # A child's key is its time, which is no key of the application's.
    is_open = each.create_permission is not None and not each.needs_key
    return has_maker and is_open and each is not schedule


@schedule.action(
    "fire", capability="schedule.fire", source=ACTIVE, refusals=["not_due", "child_not_installed"]
)
def fire(row: Schedule, call: Call) -> None:
    """Spawn the child for the time that has come, and go on to the next time."""
    if not registry.find(row.child):
        detail = f"No installed app declares {row.child}. Bring it back, or stop the schedule."
        raise Refused("child_not_installed", detail)
    at = _advance(row, call.now)
    # `call.spawn` could not pass on an input that is named `key`.
    call._spawns.append(_child(row, at, call.now))
    row.last_at = at


@schedule.action("skip", capability="schedule.fire", source=ACTIVE, refusals=["not_due"])
def skip(row: Schedule, call: Call) -> None:
    """Go on to the next time, and spawn nothing."""
    _advance(row, call.now)


schedule.move(
    "stop",
    help="Spawn no more children.",
    permission="tickets.change_schedule",
    source=ACTIVE,
    target=STOPPED,
    arguments=[Field("reason", optional=True)],
)


def _advance(row: Schedule, now: datetime) -> datetime:
    at = row.next_at
    if at is None or at > now:
        raise Refused("not_due", "Its next time has not come.")
    if row.missed == Schedule.Missed.LATEST:
        at = times.latest(row.cron, row.time_zone, at, now)
    row.next_at = next(times.after(row.cron, row.time_zone, at), None)
    return at


def _child(row: Schedule, at: datetime, now: datetime) -> Spawn:
    """The child for one of the schedule's times."""
    previous = row.last_at or (row.ticket.created_at if row.ticket_id else now)
    offered = {"scheduled_at": at, "previous_at": previous}
    fields = registry.get(row.child).inputs
    declared, offered = {field.name for field in fields}, renamed(offered, fields, flat=True)
    inputs = renamed(row.inputs, fields, flat=True) | {
        name: value for name, value in offered.items() if name in declared
    }
    return Spawn(row.child, at.isoformat(), inputs)
