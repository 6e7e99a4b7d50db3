"""Python generated from the handlers of this example, committed for review."""
