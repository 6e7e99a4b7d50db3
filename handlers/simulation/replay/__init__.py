"""What a handler decides on known inputs, compared with another version or a pinned example."""
