"""The only code that writes tickets. Apps use the three functions here; the rest is internal."""

from tickets.engine.actions import act
from tickets.engine.creation import create
from tickets.engine.wakes import wake

__all__ = ["act", "create", "wake"]
