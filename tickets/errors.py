"""Why a ticket did not do what was asked."""

import difflib
from collections.abc import Iterable, Sequence


class TicketError(Exception):
    """The base of Usher's errors. It has a `code` for programs and a `detail` for people.

    With `argument`, a form shows the detail beside that argument's field.
    """

    def __init__(self, code: str, detail: str = "", *, argument: str = "") -> None:
        self.code = code
        self.detail = detail or f"{code.replace('_', ' ').capitalize()}."
        self.fields: dict[str, list[str]] = {argument: [self.detail]} if argument else {}
        """What is wrong with each argument that the error is about."""
        super().__init__(code, self.detail)

    def __str__(self) -> str:
        return self.detail


class Refused(TicketError):
    """An action's rule said no. An action function raises it with one of its declared codes."""


class Erased(Refused):
    """The ticket has been erased or pruned, so nothing more is stored for it."""

    def __init__(self, code: str = "erased", detail: str = "Its data has been erased.") -> None:
        super().__init__(code, detail)


class Stale(TicketError):
    """The ticket is not, or is no longer, where the caller believed."""


class Forbidden(TicketError):
    """The caller lacks the permission or the capability."""


class BadArguments(TicketError):
    """The arguments are not those that the action declares."""


def require_known(kind: str, names: Iterable[str], choices: Sequence[str]) -> list[str]:
    """The names, sorted. Raises `TicketError`, with a suggestion, for one that is no choice."""
    wanted = sorted(set(names))
    for name in wanted:
        if name not in choices:
            close = difflib.get_close_matches(name, choices, 1)
            advice = f"Did you mean {close[0]!r}?" if close else f"Choose from {list(choices)}."
            raise TicketError(f"unknown_{kind}", f"There is no {kind} {name!r}. {advice}")
    return wanted
