"""How built-in types hear from the engine. Each is sent inside the transaction, under the lock."""

from django.dispatch import Signal

deliveries_asked = Signal()
"""With `ticket`, `now` and `deliveries`: pairs of a `Message` and its checked fields."""

moved = Signal()
"""With `moves`: pairs of a ticket, as it was before, and its `Move`. A creation is a move."""
