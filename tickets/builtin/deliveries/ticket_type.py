from typing import Any

from django.db.models import Exists, OuterRef

from handlers.outside.deliveries import DELIVER, RECIPIENT_REFUSED
from tickets import Call, Field, Operation, Setting, Status, TicketType, engine
from tickets.declaring import registry
from tickets.engine.gathering import gather
from tickets.models import Delivery

PENDING, DEAD = "PENDING", "DEAD"
DELIVERED, REFUSED, DISCARDED = "DELIVERED", "REFUSED", "DISCARDED"

SEND = "delivery.send"
RESOLVE = "tickets.resolve_delivery"

RETRIES = [
    Setting(f"USHER_DELIVERY_RETRY_{number}_SECONDS", seconds, f"The wait before retry {number}.")
    for number, seconds in enumerate((1, 5, 30, 120, 600, 3600, 14400, 36000, 86400), start=1)
]
RECHECK = Setting(
    "USHER_DELIVERY_RECHECK_SECONDS",
    86400,
    "How long a delivery waits for an earlier one, whose end wakes it sooner.",
)

_ahead = Delivery.objects.filter(
    sender=OuterRef("sender"),
    destination=OuterRef("destination"),
    ended=False,
    pk__lt=OuterRef("pk"),
)

# Two whole tickets for each row would be most of the cost of reading it.
_rows = Delivery.objects.select_related("sender", "ticket").only(
    *(field.name for field in Delivery._meta.concrete_fields),
    *("sender__type", "sender__key", "ticket__created_at"),
)

delivery = TicketType(
    "delivery",
    statuses=[
        Status(PENDING, "It is being sent, or waits for a retry or its turn.", handled=True),
        Status(DEAD, "It could not be sent, and holds back later ones. Retry or discard it."),
        Status(DELIVERED, "The other side accepted it.", final=True),
        Status(REFUSED, "Its recipient was refused.", final=True),
        Status(DISCARDED, "It was given up.", final=True),
    ],
    subjects=_rows.annotate(held=Exists(_ahead)),
    context=[
        Field("message", "text", "What it is."),
        Field("destination", "text", "Where it goes."),
        Field("kind", "text", "How it travels.", ("webhook", "mail")),
        Field("sender", "json", "The id, type and key of the ticket that sent it."),
        Field("created_at", "datetime", "When it was asked for."),
        Field("fields", "json", "Its fields, but for the secret ones."),
        Field("secrets", "json", "Its secret fields.", secret=True),
        Field("held", "boolean", "An earlier delivery of its sender to there has not ended."),
    ],
    settings=[*RETRIES, RECHECK],
    operations=[
        Operation(
            DELIVER,
            errors=(RECIPIENT_REFUSED,),
            timeout=15,
            retries=tuple(setting.name for setting in RETRIES),
            key="ticket",
            help="Send this ticket's webhook or mail.",
        )
    ],
    create_permission=None,
)


@delivery.context
def delivery_context(row: Delivery) -> dict[str, Any]:
    stored = ("message", "destination", "kind", "fields", "secrets", "held")
    return {name: getattr(row, name) for name in stored} | {
        "sender": {"id": row.sender.pk, "type": row.sender.type, "key": row.sender.key},
        "created_at": row.ticket.created_at,
    }


ERROR = [Field("error", help="What went wrong.")]
REASON = [Field("reason", optional=True)]


@delivery.action("mark-delivered", capability=SEND, source=PENDING, target=DELIVERED)
def mark_delivered(row: Delivery, call: Call) -> None:
    """The other side has accepted it."""
    row.error = ""
    _end(row)


@delivery.action("mark-refused", capability=SEND, source=PENDING, target=REFUSED, arguments=ERROR)
def mark_refused(row: Delivery, call: Call) -> None:
    """Its recipient will never take it."""
    _tell_sender(row, call, "delivery.refused")
    _end(row)


@delivery.action("mark-dead", capability=SEND, source=PENDING, target=DEAD, arguments=ERROR)
def mark_dead(row: Delivery, call: Call) -> None:
    """Leave it for staff to retry or discard."""
    _tell_sender(row, call, "delivery.dead")


delivery.move(
    "retry",
    help="Try to send it again, with all its retries.",
    permission=RESOLVE,
    source=DEAD,
    target=PENDING,
    arguments=REASON,
)


@delivery.action(
    "discard", permission=RESOLVE, source=[PENDING, DEAD], target=DISCARDED, arguments=REASON
)
def discard(row: Delivery, call: Call) -> None:
    """Give it up, and let the next delivery go."""
    _end(row)


def _end(row: Delivery) -> None:
    row.ended, row.secrets = True, dict.fromkeys(row.secrets)
    gather(_release_next, [row])


def _release_next(ended: list[Delivery]) -> None:
    """Who is next is looked up after the commit, which also finds one that is being added now."""
    for destination in sorted({row.destination for row in ended}):
        senders = sorted({row.sender_id for row in ended if row.destination == destination})
        lines = {"sender__in": senders, "destination": destination, "ended": False}
        engine.wake(delivery, None, statuses=[PENDING], held=False, **lines)


def _tell_sender(row: Delivery, call: Call, event: str) -> None:
    row.error = call.arguments["error"]
    sender_type = registry.find(row.sender.type)
    if sender_type and registry.names(sender_type.name).of("event", event) in sender_type.events:
        payload = {
            "delivery": row.ticket_id,
            "message": row.message,
            "destination": row.destination,
            "error": row.error,
        }
        if row.kind == "mail" and "to" in row.fields:
            payload["to"] = row.fields["to"]
        once = f"delivery:{row.ticket_id}:{call.ticket.stay}"
        engine.post_event(row.sender, event, id=once, by=f"ticket:{row.ticket_id}", payload=payload)
