"""The entry points of `usher` and `usher-worker`. Each imports its program only after the check."""

import os
import re

from usher_start import clashes


def usher() -> None:
    clashes.refuse_hiding("backend")
    from backend.cli import main

    main()


def worker() -> None:
    clashes.refuse_hiding(*clashes.WORKER_PACKAGES)
    modules = re.split(r"[,\s]+", os.environ.get("USHER_OPERATIONS", ""))
    clashes.refuse_hidden_operations(module.partition(".")[0] for module in modules)
    from handlers.worker.cli import main

    main()
