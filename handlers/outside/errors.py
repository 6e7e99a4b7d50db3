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
    """Too little of the lease was left to begin the call."""
