"""The only code that writes tickets. Apps use the functions here; the rest is internal."""

from tickets.engine.actions import act
from tickets.engine.creation import create
from tickets.engine.events import send_event
from tickets.engine.wakes import post_event, wake

__all__ = ["act", "create", "post_event", "send_event", "wake"]
