"""The engine: the only code that writes tickets. Only the functions below are public.

A worker's round is `claims`, then `actions`, then `reports`. `due` decides when the next one is.
"""

from tickets.engine.actions import act
from tickets.engine.creation import create
from tickets.engine.events import send_event
from tickets.engine.references import by_reference
from tickets.engine.wakes import post_event, wake

__all__ = ["act", "by_reference", "create", "post_event", "send_event", "wake"]
