"""Starting schedules from Python."""

from tickets.builtin.schedules.ticket_type import schedule

__all__ = ["schedule"]
