"""Orders run through a real installation while it is broken. See docs/faults.md."""
