"""Python generated from the workspaces, committed for review. `usher codegen` writes it."""
