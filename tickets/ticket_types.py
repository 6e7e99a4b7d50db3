"""Importing the built-in types declares them."""

import tickets.builtin.schedules.ticket_type  # noqa: F401
