"""An XMPP connection that logs in again whenever it is lost."""

import asyncio
import contextlib
import logging
import os
import secrets
import ssl
from collections.abc import Callable
from typing import Any

from slixmpp import JID, ClientXMPP
from slixmpp.exceptions import IqError, IqTimeout
from slixmpp.xmlstream import StanzaBase
from slixmpp.xmlstream.handler import Callback
from slixmpp.xmlstream.matcher import MatchXPath

from handlers.wire import Hint
from handlers.xmpp import slixmpp_internals, stanza
from handlers.xmpp.settings import XmppSettings

logger = logging.getLogger("usher.xmpp")

# At its debug level slixmpp logs every stanza, the login included; its errors repeat at each
# attempt, where we report the cause once.
logging.getLogger("slixmpp").setLevel(logging.CRITICAL)

slixmpp_internals.import_plugins()

LOGIN_SECONDS = 10.0
PING_EVERY_SECONDS = 15.0
PING_WITHIN_SECONDS = 10.0
LONGEST_PAUSE_SECONDS = 3.0
MAX_UNSENT_BYTES = 64 * 1024


class Connection:
    """One account's connection to the XMPP server. It is online only while `run` runs.

    With `on_hint` it listens for hints, and accepts them from the peer's account alone. Without, it
    only sends. `on_online` is called after each login.
    """

    def __init__(
        self,
        settings: XmppSettings,
        on_online: Callable[[], None] = lambda: None,
        on_hint: Callable[[Hint], None] | None = None,
    ) -> None:
        self._settings, self._on_online, self._on_hint = settings, on_online, on_hint
        self._online: ClientXMPP | None = None
        self._tls = (
            ssl.create_default_context(cafile=settings.ca_file)
            if settings.tls
            else ssl.SSLContext(
                ssl.PROTOCOL_TLS_CLIENT
            )  # Unused, and quicker to make than the default.
        )
        self.problem = ""
        """Why the last connection or login failed. Empty while online, and before any failure."""

    @property
    def writable(self) -> bool:
        """Whether the connection is online, and the server is reading what it is sent."""
        transport = self._online and self._online.transport
        return bool(transport and transport.get_write_buffer_size() < MAX_UNSENT_BYTES)

    @property
    def address(self) -> str:
        """The connection's full JID, or an empty text while it is offline."""
        return self._online.boundjid.full if self._online else ""

    def send(self, hint: Hint, to: str = "") -> None:
        """Send a hint, by default to every listener of the peer's account.

        The hint must pass `stanza.is_sendable`. While the connection is offline, it is dropped.
        """
        if self._online and self._online.transport:
            self._online.send_raw(stanza.write(hint, to or self._settings.peer))

    async def confirm(self) -> None:
        """Wait until the server has dealt with all that was sent."""
        if self._online:
            await _ping(self._online)

    async def run(self) -> None:
        """Stay connected until cancelled."""
        pause = 0.1
        while True:
            problem = await self._attempt()
            if not self.problem:
                pause = 0.1
            if problem != self.problem:
                where = f"{self._settings.host}:{self._settings.port}"
                logger.warning("XMPP at %s: %s; trying again", where, problem)
            self.problem = problem
            await asyncio.sleep(pause)
            pause = min(pause * 2, LONGEST_PAUSE_SECONDS)

    async def _attempt(self) -> str:
        """Log in and stay until the connection ends. Say why it did."""
        ended: asyncio.Future[str] = asyncio.get_running_loop().create_future()

        def end(why: str) -> None:
            if not ended.done():
                ended.set_result(why)

        client = None
        try:
            # slixmpp cannot be trusted to reconnect, so each attempt has a client of its own.
            client = self._new_client(end)
            started = asyncio.Event()
            client.add_event_handler("session_start", lambda _: started.set())
            session = asyncio.create_task(self._stay_online(client, started))
            try:
                client.connect(self._settings.host, self._settings.port)
                await asyncio.wait([ended, session], return_when=asyncio.FIRST_COMPLETED)
                return ended.result() if ended.done() else session.result()
            finally:
                session.cancel()
        except Exception as error:
            return f"{type(error).__name__}: {error}"
        finally:
            self._online = None
            if client:
                client.cancel_connection_attempt()
                # Early releases of Python 3.11, such as Debian 12's, raise this for a TLS
                # connection that is closed already, as it is when the server has said goodbye.
                with contextlib.suppress(AttributeError):
                    client.abort()
                slixmpp_internals.stop_sending_task(client)

    async def _stay_online(self, client: ClientXMPP, started: asyncio.Event) -> str:
        """Wait for the login, then ping until the server stops answering. Say what went wrong."""
        try:
            await asyncio.wait_for(started.wait(), LOGIN_SECONDS)
            if self._settings.tls and "starttls" not in client.features:
                return "the server offers no TLS"
            self._online = client
            if self._on_hint:
                # A headline reaches only resources whose presence the server has seen.
                client.send_presence()
                await _ping(client)
            self.problem = ""
            logger.info("XMPP: connected as %s", self._settings.jid)
            self._on_online()
            while True:
                await asyncio.sleep(PING_EVERY_SECONDS)
                await _ping(client)
        except (TimeoutError, IqTimeout):
            return "the server does not answer"

    def _new_client(self, end: Callable[[str], None]) -> ClientXMPP:
        """A client that is not yet connected, and calls `end(why)` when it fails or is closed."""
        settings = self._settings
        mechanisms: dict[str, Any] = {
            "use_mechs": ["SCRAM-SHA-256", "SCRAM-SHA-1", "PLAIN"],
            "unencrypted_plain": not settings.tls,
            "unencrypted_scram": not settings.tls,
        }
        client = ClientXMPP(
            f"{settings.jid}/{os.getpid()}-{secrets.token_hex(4)}",
            settings.password,
            plugin_config={"feature_mechanisms": mechanisms},
            ssl_context=self._tls,
        )
        client.enable_direct_tls = False
        client.enable_starttls = settings.tls
        client.enable_plaintext = not settings.tls
        client.auto_authorize = None  # Strangers' subscription requests get no answer.
        client.register_plugin("xep_0199")

        def no_login(_: object) -> None:
            if slixmpp_internals.has_tried_to_log_in(client):
                end(f"the password of {settings.jid} was refused")
            elif not settings.tls:
                end("the server allows no login without TLS")
            elif "starttls" not in client.features:
                end("the server offers no TLS")
            else:
                end("the server offers neither SCRAM nor PLAIN")

        def closed(cause: object) -> None:
            if isinstance(cause, ssl.SSLCertVerificationError):
                end(f"its certificate is not trusted ({cause.verify_message})")
            else:
                end("the connection was closed")

        handlers: dict[str, Callable[[Any], None]] = {
            "connection_failed": lambda error: end(f"cannot connect ({error})"),
            "ssl_invalid_chain": closed,
            "failed_all_auth": no_login,
            "stream_error": lambda error: end(f"the server said {error['condition']!r}"),
            "disconnected": closed,
        }
        for event, handler in handlers.items():
            client.add_event_handler(event, handler)
        matcher = MatchXPath(f"{{jabber:client}}message/{stanza.TAG}")
        client.register_handler(Callback("hint", matcher, self._receive))
        return client

    def _receive(self, message: StanzaBase) -> None:
        hint = stanza.read(message.xml, self._settings.peer)
        if hint and self._online and self._on_hint:
            self._on_hint(hint)


async def _ping(client: ClientXMPP) -> None:
    # A server without pings answers with an error, which shows as well that it is alive.
    with contextlib.suppress(IqError):
        server = JID(client.boundjid.domain)
        await client.plugin["xep_0199"].send_ping(server, timeout=PING_WITHIN_SECONDS)
