"""The ways in which an outside call ends without a result."""


class DeclaredError(Exception):
    """Raise it to answer with one of the operation's declared `errors`.

    The handler acts on it as an answer, and the call is never retried.
    """

    def __init__(self, code: str, detail: str = "") -> None:
        super().__init__(code, detail)
        self.code, self.detail = code, detail


class Failure(Exception):
    """Raise it when an outside call did not work. Staff read `detail`, so put no secret in it.

    The call is retried as its operation declares, no sooner than `retry_after` seconds, unless the
    failure is `permanent`.
    """

    def __init__(
        self,
        detail: str,
        *,
        code: str = "failed",
        retry_after: float | None = None,
        permanent: bool = False,
    ) -> None:
        super().__init__(detail)
        self.detail, self.code = detail, code
        self.retry_after, self.permanent = retry_after, permanent


class Postponed(Exception):
    """The call cannot begin in this pass, so the next one makes it. That uses up no retry."""


class InLine(Exception):
    """The service has no turn for the call now, so the ticket must wait in its line."""


class NotTried(Exception):
    """Something on our own side keeps the call from being made, such as a missing variable.

    That uses up no retry. The pass ends in an error, so that an operator sees it and mends it.
    """

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code, self.detail = code, detail
