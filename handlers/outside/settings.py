"""The addresses, secrets and limits of services and destinations.

They come from the worker's environment alone, and no error quotes one.
"""

import base64
import os
import re
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Variables:
    """The environment variables of one service or destination. They are read at each call."""

    kind: str
    """`SERVICE` or `DESTINATION`."""
    owner: str

    def name(self, suffix: str) -> str:
        return f"USHER_{self.kind}_{re.sub(r'[^A-Z0-9]', '_', self.owner.upper())}_{suffix}"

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
        try:
            url = URL(self.get("URL"))
            if url.scheme in schemes and url.host and not url.fragment:
                return url
        except ValueError:
            pass
        raise self.wrong("URL", f"an address that starts with {':// or '.join(schemes)}://")

    def endpoint(self) -> tuple[URL, dict[str, str]]:
        """An HTTP address, and the headers that carry its credentials."""
        url, headers = self.url("https", "http"), {}
        if url.user or url.password:
            pair = f"{url.user or ''}:{url.password or ''}".encode()
            headers["authorization"] = f"Basic {base64.b64encode(pair).decode()}"
        if token := self.get("TOKEN"):
            if not _HEADER_VALUE.fullmatch(token):
                raise self.wrong("TOKEN", "one line of ASCII")
            headers["authorization"] = f"Bearer {token}"
        return url.with_user(None), headers | self._headers()

    def _headers(self) -> dict[str, str]:
        try:
            given = msgspec.json.decode(self.get("HEADERS") or "{}", type=dict[str, str])
            if all(_HEADER_NAME.fullmatch(k) and _HEADER_VALUE.fullmatch(given[k]) for k in given):
                return {name.lower(): value for name, value in given.items()}
        except ValueError:
            pass
        raise self.wrong("HEADERS", 'a JSON object of ASCII texts, such as {"X-Api-Key": "..."}')


def check_limits() -> None:
    """Raise `NotTried` for the first rate or concurrency in the environment that is wrong."""
    for name in sorted(os.environ):
        if variable := _LIMIT_VARIABLE.fullmatch(name):
            Variables(variable[1], variable[2]).limits()
