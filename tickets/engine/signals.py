"""How built-in types hear from the engine. Each is sent inside the transaction, under the lock."""

from django.dispatch import Signal

deliveries_asked = Signal()
"""A pass has sent messages. The arguments are `ticket`, `now` and
`deliveries`, which are pairs of a `Message` and its checked fields."""

moved = Signal()
"""Tickets have moved, or been created. The argument `moves` has pairs of a ticket, as it was
before the move, and its `Move`."""
