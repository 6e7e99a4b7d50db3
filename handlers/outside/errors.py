"""The ways in which an outside call ends without a result."""


class DeclaredError(Exception):
    """One of the operation's `errors`: an answer that the handler acts on. It is never retried."""

    def __init__(self, code: str, detail: str = "") -> None:
        super().__init__(code, detail)
        self.code, self.detail = code, detail


class Failure(Exception):
    """The call did not work. Staff read `detail`, so it holds no secret.

    It is retried as the operation declares, no sooner than `retry_after` seconds, unless it is
    `permanent`.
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
    """Too little of the lease was left to begin the call."""
