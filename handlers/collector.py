"""Python's garbage collector, in a process that works on batches."""

import gc


def suit_batches() -> None:
    """A batch holds thousands of objects for a moment. At the default threshold the collector walks
    them again and again, to find no garbage."""
    gc.set_threshold(20_000)
