"""Reading an HTTP response: its status whatever follows it, and its body as JSON."""

import encodings
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import aiohttp
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError

from handlers.outside import connections
from handlers.outside.errors import Failure
from handlers.outside.results import bad_answer

MAX_BODY_BYTES = 1024 * 1024
MAX_HEADER_BYTES = 1024 * 1024
MAX_HEADERS = 10_000

_KEPT_BYTES = 64 * 1024
# Interim responses, such as 103 Early Hints, may come before the final status line.
_STATUS_LINE = re.compile(rb"(?>HTTP/1\.\d 1\d\d.*?\n\r?\n)*HTTP/1\.\d ([2-9]\d\d)\s", re.DOTALL)


@dataclass(slots=True)
class Response:
    status: int
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes | None = None
    """None if it was not wanted, or did not arrive whole."""
    charset: str | None = None

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300

    def json(self) -> Any:
        """The body's value. It may hold NaN and lone surrogates, which `results` refuses in the
        fields that are declared. A body that was lost raises a `Failure` that is retried."""
        if self.body == b"" and (self.status == 204 or not self._may_be_cut_off()):
            return {}
        if self.body is not None:
            try:
                return _loads(self.body, self.charset)
            except (ValueError, LookupError, RecursionError):
                if not self._may_be_cut_off():
                    raise bad_answer("The answer is not JSON.") from None
        detail = f"The answer was HTTP {self.status}, but its body was cut off or damaged."
        raise Failure(detail, code="unreachable")

    def _may_be_cut_off(self) -> bool:
        """Whether JSON could have ended early unnoticed: aiohttp cannot tell that of a body that
        ends with its connection, and does not check that a gzip stream is complete."""
        framed = "Content-Length" in self.headers or "Transfer-Encoding" in self.headers
        is_json = "json" in self.headers.get("Content-Type", "").lower()
        return is_json and (not framed or self.headers.get("Content-Encoding") == "gzip")


def _loads(body: bytes, charset: str | None) -> Any:
    # A byte that the charset lacks matters only if it is in a declared field.
    text = body.decode(charset or json.detect_encoding(body), "surrogateescape")
    return _DECODER.decode(text.removeprefix("\ufeff"))


def _whole_number(digits: str) -> int | float:
    # `int` refuses thousands of digits, which would spoil the fields around them.
    return int(digits) if len(digits) <= 308 else float(digits)


_DECODER = json.JSONDecoder(strict=False, parse_int=_whole_number)


async def read(response: aiohttp.ClientResponse, *, with_body: bool) -> Response:
    """Read a response. Its body is read only if it is wanted and the status is 2xx."""
    head = Response(response.status, response.headers)
    if not (with_body and head.succeeded):
        return head
    body = bytearray()
    try:
        while chunk := await response.content.read(64 * 1024):
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise bad_answer(f"The answer is longer than {MAX_BODY_BYTES:,} bytes.")
    except (aiohttp.ClientError, HttpProcessingError, OSError):
        return head
    # As in a browser, a label that names no charset counts as none.
    label = (response.charset or "").lower()
    charset = label if label and encodings.search_function(label) else None
    return Response(response.status, response.headers, bytes(body), charset)


class OnlyStatus(Exception):
    """A response's status arrived, and what came after it could not be read."""

    def __init__(self, status: int) -> None:
        self.status = status


class StatusKeeper(aiohttp.ClientResponse):
    """A response that raises `OnlyStatus` where aiohttp would drop a status that has arrived.

    aiohttp gives up a whole response for any fault in its first packet, such as a space in a
    header's name or a body after a 204. The call was carried out all the same.

    This leans on aiohttp's `start` and `data_received`, and is the only place that does.
    """

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        protocol: Any = connection.protocol
        parse, received = protocol.data_received, bytearray()

        def keep_and_parse(data: bytes) -> None:
            received.extend(data[: _KEPT_BYTES - len(received)])
            parse(data)

        protocol.data_received = keep_and_parse
        try:
            await super().start(connection)
            if self.status == 408:
                # It may have crossed the request on the wire, and the true answer may yet follow.
                connections.retire(protocol)
            return self
        except (aiohttp.ClientError, OSError):
            if line := _STATUS_LINE.match(received):
                raise OnlyStatus(int(line[1])) from None
            raise
        finally:
            del protocol.data_received
