"""The `Transport` that reaches a real backend, over HTTP."""

import aiohttp

TIMEOUT = aiohttp.ClientTimeout(total=30, sock_connect=5)

KEEP_ALIVE_SECONDS = 1
"""How long an idle connection is kept: less than gunicorn's default of 2 s.

A request on a connection that the server has just closed fails, and may not be repeated.
"""


class HttpTransport:
    """Sends requests with a handler key. Use each transport on one event loop, in one process."""

    def __init__(self, url: str, key: str) -> None:
        self._base = f"{url.rstrip('/')}/api/v1/handler/"
        self._headers = {
            "Authorization": f"Api-Key {key}",
            "Content-Type": "application/json",
            "Accept": "application/json",
        }
        self._session: aiohttp.ClientSession | None = None

    async def __call__(self, method: str, path: str, body: bytes | None) -> tuple[int, bytes]:
        if self._session is None:
            connector = aiohttp.TCPConnector(
                keepalive_timeout=KEEP_ALIVE_SECONDS, resolver=aiohttp.ThreadedResolver()
            )
            self._session = aiohttp.ClientSession(
                connector=connector,
                headers=self._headers,
                timeout=TIMEOUT,
                cookie_jar=aiohttp.DummyCookieJar(),
            )
        # A redirect would repeat the request, and perhaps hand the key to someone else.
        async with self._session.request(
            method, self._base + path, data=body, allow_redirects=False
        ) as response:
            return response.status, await response.read()

    async def close(self) -> None:
        if self._session:
            await self._session.close()
