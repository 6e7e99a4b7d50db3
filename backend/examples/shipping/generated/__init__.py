"""Python generated from the handlers, committed for review."""
