from datetime import timedelta

from django.utils import timezone, translation

from tickets import Event, Field, Refused, Status, TicketType

visit = TicketType(
    "visit",
    statuses=[Status("ASKED", handled=True), Status("OVER", final=True)],
    events=[Event("accepted", (Field("by", "text", optional=True),), ("ASKED",))],
)


@visit.action("greet", permission="tickets.view_ticket", source="ASKED", refusals=["hello"])
def greet(_, call):
    """Say in which language and time zone the project's own code runs."""
    raise Refused("hello", f"{translation.get_language()} {timezone.get_current_timezone_name()}")


chore = TicketType("chore", statuses=[Status("OPEN"), Status("OVER", final=True)])
chore.task("OPEN", due=timedelta(days=2))
chore.move(
    "finish",
    source="OPEN",
    target="OVER",
    permission="tickets.view_ticket",
    arguments=[Field("remark")],
)
