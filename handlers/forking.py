"""Keeping the memory of a server's processes small: gunicorn's, and those of a worker's pool."""

import contextlib
import ctypes
import gc
import importlib
import os
import sys

_M_ARENA_MAX = -8


def prepare(*modules: str) -> None:
    """Call it last before forking, with the modules that each process would import for itself.
    Those that are not installed are left out."""
    for name in modules:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    _share_one_heap()
    gc.freeze()  # The collector would touch, and so copy, every page that the processes share.
    # What a batch held during one collection would be kept for ten or a hundred more. With all
    # that was imported frozen, the older generations are quick to walk.
    gc.set_threshold(gc.get_threshold()[0], 1, 1)


def _share_one_heap() -> None:
    """glibc gives each thread a heap, which stays as large as the largest batch that it has held.
    Python's threads take turns, so they gain nothing by that."""
    chosen = "MALLOC_ARENA_MAX" in os.environ or "arena_max" in os.environ.get("GLIBC_TUNABLES", "")
    if sys.platform == "linux" and not chosen:
        with contextlib.suppress(AttributeError):  # Not every C library has it.
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
