"""Python's garbage collector, in a process that works on batches or runs a command."""

import gc


def suit_batches() -> None:
    """A batch holds thousands of objects for a moment, and so does a migration. At the default
    threshold the collector walks them again and again, to find no garbage."""
    gc.set_threshold(20_000)
