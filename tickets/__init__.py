"""The reusable Django app. Declare ticket types with these names, in an app's `ticket_types.py`;
create, move and wake tickets with `tickets.engine`."""

from usher_start import clashes

# Before the imports that a clash would break.
clashes.refuse_hiding(*clashes.WORKER_PACKAGES)
clashes.warn_of_hidden()

from blocks.contract import CANCEL, Event, Field, Http, Message, Operation, Setting, Status
from tickets.declaring import rules
from tickets.declaring.actions import Explanation
from tickets.declaring.arguments import Money
from tickets.declaring.calendars import Calendar
from tickets.declaring.call import Call
from tickets.declaring.types import TicketType
from tickets.errors import BadArguments, Forbidden, Refused, Stale, TicketError

__all__ = [
    "CANCEL",
    "BadArguments",
    "Calendar",
    "Call",
    "Event",
    "Explanation",
    "Field",
    "Forbidden",
    "Http",
    "Message",
    "Money",
    "Operation",
    "Refused",
    "Setting",
    "Stale",
    "Status",
    "TicketError",
    "TicketType",
    "rules",
]
