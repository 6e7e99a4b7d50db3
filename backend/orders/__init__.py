"""Service requests: the ticket type that Usher ships, built on `tickets`' public API alone."""
