"""Python's garbage collector, in a process that works on batches or runs a command."""

import atexit
import gc


def suit_batches() -> None:
    """A batch holds thousands of objects for a moment, and so does a migration. At the default
    threshold the collector walks them again and again, to find no garbage."""
    gc.set_threshold(20_000)


def skip_at_exit() -> None:
    """Python ends by collecting every class and function that was imported, which is a quarter of
    a short command's time. Without that, a file that was left open is never flushed, so this is
    only for a process that runs no code but Usher's."""
    atexit.register(gc.freeze)
