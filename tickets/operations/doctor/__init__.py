"""`usher doctor`. It changes no ticket, and a part that hangs costs one time limit."""

import threading
from collections.abc import Callable, Iterable, Iterator

from django.db import connections

from tickets.operations.doctor import parts, queues, tokens
from tickets.operations.doctor.findings import Finding, cause, failed, unchecked

SECONDS = 20.0

Check = Callable[[], Iterable[Finding]]

_DATABASE: dict[str, Check] = {"database": parts.database, "migrations": parts.migrations}
_STORED: dict[str, Check] = {
    "workers": queues.workers,
    "keys": lambda: [*queues.keys(), *tokens.warnings()],
    "versions": lambda: [*queues.versions(), *queues.shipped()],
    "handlers": lambda: [*queues.handlers(), *queues.undeclared(), *queues.tasks()],
}
_CHECKS: dict[str, Check] = {
    "settings": parts.settings,
    **_DATABASE,
    "broker": parts.broker,
    "xmpp": parts.xmpp,
    **_STORED,
}


def examine(seconds: float = SECONDS) -> Iterator[tuple[str, Finding]]:
    blocker = ""
    for name, check in _CHECKS.items():
        if blocker and name in _DATABASE | _STORED:
            yield name, unchecked(f"Mend the {blocker} first.")
            continue
        for finding in _within(seconds, check):
            if name in _DATABASE and finding.verdict == "FAILED":
                blocker = name
            yield name, finding


def _within(seconds: float, check: Check) -> list[Finding]:
    """On a thread, since a server that freezes after the login outlasts a client's timeouts."""
    found: list[Finding] = []

    def run() -> None:
        try:
            for finding in check():
                found.append(finding)
        except Exception as error:
            text = f"The check broke off with {type(error).__name__}: {cause(error)}."
            found.append(failed(text, "Mend any failure above, then run this again."))
        finally:
            connections.close_all()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    if thread.is_alive():
        fix = "See that its server is running and not stalled, and that no firewall is in the way."
        return [*found, failed(f"No answer came in {seconds:g} s.", fix)]
    return found
