"""A hint as XML.

<message type="headline" to="worker@example.org">
  <hint xmlns="urn:usher:ticket:1" event="ticket.changed" queue="service_request:DECLINED"
        tickets="7 8" due-in="60.000"/>
</message>
"""

import math
from xml.etree.ElementTree import Element
from xml.sax.saxutils import quoteattr

import msgspec

from handlers.wire import Hint

NAMESPACE = "urn:usher:ticket:1"
TAG = f"{{{NAMESPACE}}}hint"

MAX_TICKETS = 100
"""The most ids in a stanza. The rest can be left out, since a worker drains the whole queue."""
MAX_QUEUE_LENGTH = 200


def is_sendable(hint: Hint) -> bool:
    """Whether XML can carry a hint. A server drops the connection over one control character."""
    return (
        0 < len(hint.queue) <= MAX_QUEUE_LENGTH
        and hint.queue.isprintable()
        and math.isfinite(hint.due_in)
    )


def write(hint: Hint, to: str) -> str:
    """The stanza for a hint that `is_sendable`. It is under 4 KiB, however many tickets it has."""
    tickets = " ".join(str(int(ticket)) for ticket in hint.tickets[:MAX_TICKETS])
    due_in = f' due-in="{hint.due_in:.3f}"' if hint.due_in > 0 else ""
    return (
        f'<message type="headline" to={quoteattr(to)}><hint xmlns="{NAMESPACE}"'
        f' event={quoteattr(hint.event)} queue={quoteattr(hint.queue)} tickets="{tickets}"'
        f"{due_in}/></message>"
    )


def read(message: Element, sender: str) -> Hint | None:
    """The hint in a message, or None if it has no valid one or is not from the account `sender`."""
    element = message.find(TAG)
    if element is None or message.get("type") != "headline":
        return None
    if message.get("from", "").partition("/")[0].lower() != sender:
        return None
    fields = {
        "event": element.get("event"),
        "queue": element.get("queue"),
        "tickets": element.get("tickets", "").split(maxsplit=MAX_TICKETS)[:MAX_TICKETS],
        "due_in": element.get("due-in", "0"),
    }
    try:
        hint = msgspec.convert(fields, Hint, strict=False)
    except msgspec.ValidationError:
        return None
    return hint if is_sendable(hint) else None
