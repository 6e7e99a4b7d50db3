"""Python generated from the built-in handlers, committed for review."""
