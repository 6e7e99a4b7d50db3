"""The addresses and secrets of services and destinations.

They come from the worker's environment alone, and no error quotes one.
"""

import base64
import os
import re
from dataclasses import dataclass
from typing import Literal

import msgspec
from yarl import URL

from handlers.outside.errors import Failure

_HEADER_NAME = re.compile(r"[A-Za-z0-9_-]+")
_HEADER_VALUE = re.compile(r"[ -~]*")


@dataclass(frozen=True)
class Variables:
    """The environment variables of one service or destination. They are read at each call."""

    kind: Literal["SERVICE", "DESTINATION"]
    owner: str

    def name(self, suffix: str) -> str:
        return f"USHER_{self.kind}_{re.sub(r'[^A-Z0-9]', '_', self.owner.upper())}_{suffix}"

    def get(self, suffix: str) -> str:
        return os.environ.get(self.name(suffix), "").strip()

    def wrong(self, suffix: str, wanted: str) -> Failure:
        """The failure that tells an operator which variable to set, and to what."""
        # Not permanent: by the next attempt an operator may have mended it.
        return Failure(f"Set {self.name(suffix)} on the worker to {wanted}.", code="not_configured")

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
