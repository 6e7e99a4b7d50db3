"""What a handler decides on known inputs: beside another version, or beside a pinned example."""
