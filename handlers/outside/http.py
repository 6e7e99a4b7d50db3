"""HTTP operations, and the client that webhooks share with them."""

import os
import re
import time
import unicodedata
from email.utils import mktime_tz, parsedate_tz
from functools import lru_cache
from typing import Any
from urllib.parse import quote

import aiohttp
import msgspec
from yarl import URL

from blocks.contract import PLACEHOLDER, Http, Operation
from handlers import tracing
from handlers.outside import connections, responses
from handlers.outside.errors import DeclaredError, Failure
from handlers.outside.responses import Response
from handlers.outside.settings import Variables

MAX_SEGMENT = 500
"""The most characters in an argument that goes in the path."""
KEEP_ALIVE_SECONDS = 1
"""How long an idle connection is kept: less than most servers do, so that none closes a connection
just as it is used again.
"""

# Escaping these is not enough: many servers and proxies decode a path before they route it, and
# some drop what follows a semicolon.
_SEPARATORS = re.compile(r"[/\\%?#;]")


class Client:
    """An HTTP client for one event loop. After `close` it may be used again, on any loop."""

    def __init__(self) -> None:
        self._session: aiohttp.ClientSession | None = None

    async def request(
        self, method: str, url: URL, headers: dict[str, str], body: bytes | None, *, read: bool
    ) -> Response:
        """Send a request, and return its response, with a 2xx's body if `read` is set.

        Raises `Failure` if not even a status arrives.
        """
        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=connections.Connector(
                    limit=0,
                    keepalive_timeout=KEEP_ALIVE_SECONDS,
                    resolver=aiohttp.ThreadedResolver(),
                ),
                headers={"user-agent": "Usher", "accept": "application/json"},
                timeout=aiohttp.ClientTimeout(),
                cookie_jar=aiohttp.DummyCookieJar(),
                response_class=responses.StatusKeeper,
                max_line_size=responses.MAX_HEADER_BYTES,
                max_field_size=responses.MAX_HEADER_BYTES,
                max_headers=responses.MAX_HEADERS,
            )
        if body is not None:
            headers = {"content-type": "application/json"} | headers
        if parent := tracing.current():
            headers = {"traceparent": parent} | headers
        try:
            async with self._session.request(
                method, url, headers=headers, data=body, allow_redirects=False
            ) as response:
                return await responses.read(response, with_body=read)
        except responses.OnlyStatus as arrived:
            return Response(arrived.status)
        except (aiohttp.ClientError, OSError) as error:
            raise unreachable(error) from None

    async def close(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()


def unreachable(error: Exception) -> Failure:
    """The failure of a call that got no answer because of this error."""
    # The error's message is left out: it may quote the address, or what the other side sent.
    cause = error.__cause__ if isinstance(error.__cause__, OSError) else error
    known = isinstance(cause, ConnectionError) and cause.errno
    why = os.strerror(getattr(cause, "errno", 0)) if known else type(error).__name__
    return Failure(f"No answer came ({why}).", code="unreachable")


def failure(response: Response, *, permanent: bool) -> Failure:
    """The failure of a call whose response has a status other than 2xx."""
    status = response.status
    note = " Redirects are not followed." if 300 <= status < 400 else ""
    return Failure(
        f"The answer was HTTP {status}.{note}",
        code=f"http_{status}",
        retry_after=_retry_after(response),
        permanent=permanent,
    )


def _retry_after(response: Response) -> float | None:
    asked = response.headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked):
        return float(asked)
    if (until := _instant(asked)) is None:
        return None
    # Count from the server's own Date, if it sends one, since its clock may differ from ours.
    return max(0.0, until - (_instant(response.headers.get("Date", "")) or time.time()))


def _instant(text: str) -> float | None:
    try:
        parts = parsedate_tz(text)
        return mktime_tz(parts) if parts else None
    except (ValueError, OverflowError):
        return None


async def call(
    client: Client, operation: Operation, http: Http, arguments: dict[str, Any], key: str | None
) -> Any:
    """Make the request of an HTTP operation, and return its answer's JSON."""
    base, headers = Variables("SERVICE", http.service).endpoint()
    in_path = PLACEHOLDER.findall(http.path)
    rest = {k: v for k, v in arguments.items() if k not in in_path and v is not None}
    url = _url(base, http.path, arguments) if in_path else _fixed_url(base, http.path)
    body = None
    if http.method in ("GET", "DELETE"):
        url = url.extend_query(_query(rest))
    else:
        body = msgspec.json.encode(rest)
    if key:
        headers["idempotency-key"] = key
    wanted = bool(operation.result)
    response = await client.request(http.method, url, headers, body, read=wanted)
    status = response.status
    if code := dict(http.errors).get(status):
        raise DeclaredError(code, f"The answer was HTTP {status}.")
    if not response.succeeded:
        passing = status in (408, 425, 429) or (status >= 500 and status not in (501, 505))
        # To a request with a key, 409 says that an earlier one with that key is still in progress.
        in_progress = status == 409 and bool(key)
        raise failure(response, permanent=not (passing or in_progress))
    return response.json() if wanted else None


def _url(base: URL, template: str, arguments: dict[str, Any]) -> URL:
    declared, _, query = template.partition("?")
    path = fill_path(declared, arguments)
    url = base.with_path(f"{base.raw_path.rstrip('/')}/{path}", encoded=True, keep_query=True)
    return url.extend_query(query)


@lru_cache(maxsize=1024)
def _fixed_url(base: URL, template: str) -> URL:
    """A `URL` keeps the parts that it has worked out, so using one again saves the client too."""
    return _url(base, template, {})


def fill_path(template: str, arguments: dict[str, Any]) -> str:
    """A declared path with its arguments in place. Raises `Failure` for one that does not fit."""
    # Odd parts are the names of arguments.
    return "".join(
        _segment(part, arguments.get(part)) if index % 2 else quote(part, safe="/:@,=$%")
        for index, part in enumerate(PLACEHOLDER.split(template.removeprefix("/")))
    )


def _segment(name: str, value: Any) -> str:
    """An argument as one escaped segment of a path. One that could change the route is refused."""
    text = _text(value) if isinstance(value, str | int | float) else ""
    # Some servers take a wide dot or slash for the usual one.
    folded = unicodedata.normalize("NFKC", text)
    fits = folded.strip(". ") and len(text) <= MAX_SEGMENT and text.isprintable()
    if not fits or _SEPARATORS.search(folded):
        raise Failure(
            f"{name} goes in the path, so it must be a number or up to {MAX_SEGMENT} printable "
            "characters, not only dots, and none of / \\ % ? # ;",
            code="bad_arguments",
            permanent=True,
        )
    return quote(text, safe="")


def _query(arguments: dict[str, Any]) -> list[tuple[str, str]]:
    return [
        (name, _text(each))
        for name, value in arguments.items()
        for each in (value if isinstance(value, list) else [value])
    ]


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # Arithmetic in blocks may give 7.0 for order 7.
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
