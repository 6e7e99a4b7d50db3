from tickets.models.keys import HandlerKey, Worker
from tickets.models.records import Incident, Move, Note, Pass, Tally
from tickets.models.tickets import Ticket, TicketField, Wake
from tickets.models.versions import Queue, Version

__all__ = [
    "HandlerKey",
    "Incident",
    "Move",
    "Note",
    "Pass",
    "Queue",
    "Tally",
    "Ticket",
    "TicketField",
    "Version",
    "Wake",
    "Worker",
]
