"""The addresses, secrets and limits of services and destinations.

They come from the worker's environment alone, and no error quotes one.
"""

import base64
import os
import re
from functools import lru_cache
from typing import NamedTuple

import msgspec
from yarl import URL

from handlers import wire
from handlers.outside.errors import NotTried

_HEADER_NAME = re.compile(r"[A-Za-z0-9_-]+")
_HEADER_VALUE = re.compile(r"[ -~]*")
_COUNT = re.compile(r"[0-9]{1,9}")
_RATE = re.compile(r"([0-9]{1,9}) */ *([a-z]+)")
_PERIODS = {
    **dict.fromkeys(("s", "sec", "second"), 1),
    **dict.fromkeys(("m", "min", "minute"), 60),
    **dict.fromkeys(("h", "hr", "hour"), 3600),
}
_LIMIT_VARIABLE = re.compile(r"USHER_(SERVICE|DESTINATION)_(.+)_(?:RATE|CONCURRENCY)")


class Variables(NamedTuple):
    """The environment variables of one service or destination.

    They are read at each call, and parsed only when they have changed.
    """

    kind: str
    """`SERVICE` or `DESTINATION`."""
    owner: str

    def name(self, suffix: str) -> str:
        return _prefix(self) + suffix

    def get(self, suffix: str) -> str:
        return os.environ.get(self.name(suffix), "").strip()

    def wrong(self, suffix: str, wanted: str) -> NotTried:
        """The error that tells an operator which variable to set, and to what."""
        return NotTried("not_configured", f"Set {self.name(suffix)} on the worker to {wanted}.")

    def limits(self) -> wire.Limits:
        calls, per_seconds, concurrency = 0, 1, 0
        if text := self.get("RATE"):
            rate = _RATE.fullmatch(text.lower())
            if not rate or not 0 < int(rate[1]) <= wire.MAX_RATE or rate[2] not in _PERIODS:
                wanted = f"1 to {wire.MAX_RATE} calls in a period, such as 20/s, 30/m or 500/h"
                raise self.wrong("RATE", wanted)
            calls, per_seconds = int(rate[1]), _PERIODS[rate[2]]
        if text := self.get("CONCURRENCY"):
            if not (_COUNT.fullmatch(text) and 0 < int(text) <= wire.MAX_CONCURRENCY):
                raise self.wrong("CONCURRENCY", f"a whole number from 1 to {wire.MAX_CONCURRENCY}")
            concurrency = int(text)
        return wire.Limits(calls, per_seconds, concurrency)

    def url(self, *schemes: str) -> URL:
        return _url(self, self.get("URL"), *schemes)

    def endpoint(self) -> tuple[URL, dict[str, str]]:
        """An HTTP address, and the headers that carry its credentials."""
        url, headers = _endpoint(self, self.get("URL"), self.get("TOKEN"), self.get("HEADERS"))
        return url, headers.copy()


@lru_cache
def _prefix(variables: Variables) -> str:
    return f"USHER_{variables.kind}_{re.sub(r'[^A-Z0-9]', '_', variables.owner.upper())}_"


def _url(variables: Variables, text: str, *schemes: str) -> URL:
    try:
        url = URL(text)
        if url.scheme in schemes and url.host and not url.fragment:
            return url
    except ValueError:
        pass
    raise variables.wrong("URL", f"an address that starts with {':// or '.join(schemes)}://")


@lru_cache
def _endpoint(
    variables: Variables, address: str, token: str, extra_headers: str
) -> tuple[URL, dict[str, str]]:
    url, headers = _url(variables, address, "https", "http"), {}
    if url.user or url.password:
        pair = f"{url.user or ''}:{url.password or ''}".encode()
        headers["authorization"] = f"Basic {base64.b64encode(pair).decode()}"
    if token:
        if not _HEADER_VALUE.fullmatch(token):
            raise variables.wrong("TOKEN", "one line of ASCII")
        headers["authorization"] = f"Bearer {token}"
    return url.with_user(None), headers | _headers(variables, extra_headers)


def _headers(variables: Variables, text: str) -> dict[str, str]:
    try:
        given = msgspec.json.decode(text or "{}", type=dict[str, str])
        if all(_HEADER_NAME.fullmatch(k) and _HEADER_VALUE.fullmatch(given[k]) for k in given):
            return {name.lower(): value for name, value in given.items()}
    except ValueError:
        pass
    raise variables.wrong("HEADERS", 'a JSON object of ASCII texts, such as {"X-Api-Key": "..."}')


def check_limits() -> None:
    """Raise `NotTried` for the first rate or concurrency in the environment that is wrong."""
    for name in sorted(os.environ):
        if variable := _LIMIT_VARIABLE.fullmatch(name):
            Variables(variable[1], variable[2]).limits()
