"""Importing the built-in types declares them."""

import tickets.builtin.deliveries.checks
import tickets.builtin.deliveries.subscriptions
import tickets.builtin.schedules.ticket_type  # noqa: F401
