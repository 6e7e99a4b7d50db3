"""A person at an example's pages, for its demo."""

import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.error import HTTPError
from urllib.parse import urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from django.utils.html import strip_tags

from backend.dev.client import ApiError, Client

File = tuple[str, bytes]


@dataclass(frozen=True)
class Page:
    url: str
    html: str

    @property
    def title(self) -> str:
        return self.first(r"<h1>(.*?)</h1>")

    @property
    def error(self) -> str:
        return self.first(r'class="errorlist[^>]*>(.*?)</(?:p|li)>')

    def first(self, pattern: str) -> str:
        found = re.search(pattern, self.html)
        return strip_tags(found[1]) if found else ""


class Visitor:
    def __init__(self, api: Client) -> None:
        self._api = api
        self._opener = build_opener(HTTPCookieProcessor(), ProxyHandler({}))

    def open(self, path: str) -> Page:
        return self._fetch(Request(urljoin(self._api.url, path)))

    def submit(self, path: str, to: str = "", **fields: str | File) -> Page:
        """Open a page and send its form, to that page or to another."""
        page, boundary = self.open(path), secrets.token_hex()
        fields["csrfmiddlewaretoken"] = page.first(r'"csrfmiddlewaretoken" value="(\w+)"')
        headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
        body = b"".join(_parts(fields, boundary))
        return self._fetch(Request(urljoin(page.url, to), body, headers))

    def latest(self, ticket_type: str) -> int:
        """The pages show no ticket ids, so the API is asked."""
        return int(self._api.results(f"tickets/?type={ticket_type}&limit=1")[0]["id"])

    def _fetch(self, request: Request) -> Page:
        try:
            response = self._opener.open(request, timeout=60)
        except HTTPError as refusal:
            response = refusal
        except OSError as error:
            raise ApiError(f"{request.selector} got no answer: {error}") from error
        with response:
            return Page(response.url, response.read().decode())


def _parts(fields: dict[str, str | File], boundary: str) -> Iterator[bytes]:
    for name, value in fields.items():
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"'
        if isinstance(value, str):
            yield f"{head}\r\n\r\n{value}\r\n".encode()
        else:
            yield f'{head}; filename="{value[0]}"\r\n\r\n'.encode() + value[1] + b"\r\n"
    yield f"--{boundary}--\r\n".encode()
