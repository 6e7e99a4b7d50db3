"""Why a ticket did not do what was asked."""


class TicketError(Exception):
    """Has a `code` for programs and a `detail` for people."""

    def __init__(self, code: str, detail: str = "") -> None:
        self.code = code
        self.detail = detail or f"{code.replace('_', ' ').capitalize()}."
        super().__init__(code, self.detail)

    def __str__(self) -> str:
        return self.detail


class Refused(TicketError):
    """An action's rule said no. An action function raises it with one of its declared codes."""


class Stale(TicketError):
    """The ticket is not, or is no longer, where the caller believed."""


class Forbidden(TicketError):
    """The caller lacks the permission or the capability."""


class BadArguments(TicketError):
    """The arguments are not those that the action declares."""
