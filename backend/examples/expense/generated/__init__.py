"""Python generated from the workspaces, committed for review."""
