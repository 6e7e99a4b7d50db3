"""The entry points of `usher` and `usher-worker`. Each imports its program only after the check."""

import os

from usher_start import clashes


def usher() -> None:
    clashes.refuse_hiding("backend")
    from backend.cli import main

    main()


def worker() -> None:
    clashes.refuse_hiding(*clashes.WORKER_PACKAGES)
    modules = os.environ.get("USHER_OPERATIONS", "").replace(",", " ").split()
    clashes.refuse_hidden_operations(modules)
    from handlers.worker.cli import main

    main()
