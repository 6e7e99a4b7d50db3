from tickets.models.deliveries import Delivery
from tickets.models.drafts import Draft, Presence, Revision
from tickets.models.events import Event
from tickets.models.keys import ApplicationToken, HandlerKey, Installation, Role, Worker
from tickets.models.lanes import Lane
from tickets.models.lines import Line, Waiter
from tickets.models.receipts import Receipt
from tickets.models.records import Incident, Move, Note, Pass, Report, Tally
from tickets.models.references import Reference
from tickets.models.reviews import RequestedChange, ReviewRequest
from tickets.models.schedules import Schedule
from tickets.models.search import SearchIndex
from tickets.models.settings import CalendarEdition, SettingChange, TypeSettings
from tickets.models.snapshots import Snapshot
from tickets.models.tasks import Offer, Step, Task
from tickets.models.tickets import Ticket, TicketField, Wake
from tickets.models.versions import Queue, Version

__all__ = [
    "ApplicationToken",
    "CalendarEdition",
    "Delivery",
    "Draft",
    "Event",
    "HandlerKey",
    "Incident",
    "Installation",
    "Lane",
    "Line",
    "Move",
    "Note",
    "Offer",
    "Pass",
    "Presence",
    "Queue",
    "Receipt",
    "Reference",
    "Report",
    "RequestedChange",
    "ReviewRequest",
    "Revision",
    "Role",
    "Schedule",
    "SearchIndex",
    "SettingChange",
    "Snapshot",
    "Step",
    "Tally",
    "Task",
    "Ticket",
    "TicketField",
    "TypeSettings",
    "Version",
    "Waiter",
    "Wake",
    "Worker",
]
