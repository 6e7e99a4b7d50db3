"""The engine: the only code that writes tickets. Only the functions below are public.

A worker's round is `claims`, then `actions`, then `reports`. `due` decides when the next one is.
"""

from tickets.engine.actions import act
from tickets.engine.adoption import adopt
from tickets.engine.creation import create, create_many
from tickets.engine.erasure import erase
from tickets.engine.events import send_event
from tickets.engine.inserts import bulk_create
from tickets.engine.references import by_reference
from tickets.engine.tasks.assignment import assign, claim, offer, release, set_due
from tickets.engine.tasks.handover import hand_over
from tickets.engine.tasks.people import able_to_act, assignable
from tickets.engine.wakes import post_event, wake

__all__ = [
    "able_to_act",
    "act",
    "adopt",
    "assign",
    "assignable",
    "bulk_create",
    "by_reference",
    "claim",
    "create",
    "create_many",
    "erase",
    "hand_over",
    "offer",
    "post_event",
    "release",
    "send_event",
    "set_due",
    "wake",
]
