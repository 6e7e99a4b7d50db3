"""The offline page of a ticket type."""
