"""Sending webhooks and mail from Python."""

from tickets.builtin.deliveries.sending import deliver
from tickets.builtin.deliveries.subscriptions import Topic

__all__ = ["Topic", "deliver"]
