"""The engine: the only code that writes tickets. Only the functions below are public.

A worker's round is `claims`, then `actions`, then `reports`. `due` decides when the next one is.
"""

from tickets.engine.actions import act
from tickets.engine.adoption import adopt
from tickets.engine.creation import create, create_many
from tickets.engine.erasure import erase
from tickets.engine.events import send_event
from tickets.engine.references import by_reference
from tickets.engine.wakes import post_event, wake

__all__ = [
    "act",
    "adopt",
    "by_reference",
    "create",
    "create_many",
    "erase",
    "post_event",
    "send_event",
    "wake",
]
