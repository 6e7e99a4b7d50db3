"""A small XMPP server for one machine: `python -P -m backend.dev.router`.

It logs in the two accounts of the `USHER_XMPP_*` variables, answers pings and routes messages. It
has no TLS, so it listens on loopback only.
"""

import asyncio
import base64
import hmac
import os
import secrets
import signal
import sys
from collections.abc import Mapping
from typing import cast
from xml.etree.ElementTree import Element, ParseError, XMLPullParser
from xml.sax.saxutils import escape, quoteattr

from handlers.xmpp.settings import SettingsError, read_settings

STREAM = "http://etherx.jabber.org/streams"
CLIENT = "jabber:client"
SASL = "urn:ietf:params:xml:ns:xmpp-sasl"
BIND = "urn:ietf:params:xml:ns:xmpp-bind"

MAX_STANZA_BYTES = 256 * 1024
MAX_LOGIN_BYTES = 8 * 1024
MAX_DEPTH = 32
MAX_UNSENT_BYTES = 1024 * 1024
LOGIN_SECONDS = 10


class StreamError(Exception):
    """Ends a connection, with a condition of RFC 6120."""


class Router:
    def __init__(self, passwords: Mapping[str, str]) -> None:
        self.passwords = passwords
        self.sessions: dict[str, Session] = {}
        """By full JID."""

    def route(self, message: Element) -> None:
        to = message.get("to", "")
        text = _write(message, CLIENT)
        for session in list(self.sessions.values()):
            if session.jid == to or (session.present and session.account == to.lower()):
                session.send(text)


class Session(asyncio.Protocol):
    """One client: SASL PLAIN, then a resource, then stanzas."""

    def __init__(self, router: Router) -> None:
        self._router = router
        self._domain = ""
        self.account = ""
        self.jid = ""
        self.present = False
        self._expect_stream()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._deadline = asyncio.get_running_loop().call_later(LOGIN_SECONDS, self._transport.abort)

    def connection_lost(self, exc: Exception | None) -> None:
        self._deadline.cancel()
        self._router.sessions.pop(self.jid, None)

    def send(self, text: str) -> None:
        if self._transport.get_write_buffer_size() > MAX_UNSENT_BYTES:
            self._transport.abort()  # It has stopped reading, and reconciles when it is back.
        elif not self._transport.is_closing():
            self._transport.write(text.encode())

    def data_received(self, data: bytes) -> None:
        try:
            self._parse(data)
        except (StreamError, ParseError) as error:
            condition = error if isinstance(error, StreamError) else "not-well-formed"
            self._close(
                f'<stream:error><{condition} xmlns="urn:ietf:params:xml:ns:xmpp-streams"/>'
                "</stream:error>"
            )

    def _close(self, last_words: str = "") -> None:
        self.send(f"{last_words}</stream:stream>")
        self._transport.close()

    def _expect_stream(self) -> None:
        self._parser: XMLPullParser = XMLPullParser(("start", "end"))
        self._open: list[Element] = []
        self._unfinished = 0
        self._last_byte = b""

    def _parse(self, data: bytes) -> None:
        # Entities are declared only before the stream opens, and XMPP forbids them.
        if not self._open and (b"<!" in self._last_byte + data or b"\0" in data):
            raise StreamError("restricted-xml")
        self._last_byte = data[-1:]
        self._unfinished += len(data)
        if not self.jid and self._unfinished > MAX_LOGIN_BYTES:
            raise StreamError("policy-violation")
        parser = self._parser
        parser.feed(data)
        # A newer expat would otherwise sit on a stanza that arrived in pieces.
        if flush := getattr(parser, "flush", None):
            flush()
        for event, element in cast(list[tuple[str, Element]], parser.read_events()):
            if parser is not self._parser or self._transport.is_closing():
                return
            if event == "start":
                self._open.append(element)
                if len(self._open) == 1:
                    self._greet(element)
                elif len(self._open) > MAX_DEPTH:
                    raise StreamError("policy-violation")
                continue
            self._open.pop()
            if not self._open:
                self._close()
            elif len(self._open) == 1:
                self._open[0].clear()
                self._unfinished = 0
                self._handle(element)
        if len(self._open) == 1 and data.isspace():
            self._unfinished -= len(data)  # A keep-alive.
        if self._unfinished > MAX_STANZA_BYTES:
            raise StreamError("policy-violation")

    def _greet(self, stream: Element) -> None:
        self._domain = stream.get("to", "").lower()
        self.send(
            f'<?xml version="1.0"?><stream:stream xmlns="{CLIENT}" xmlns:stream="{STREAM}"'
            f' from={quoteattr(self._domain)} id="{secrets.token_hex(8)}" version="1.0">'
        )
        if stream.tag != f"{{{STREAM}}}stream":
            raise StreamError("invalid-namespace")
        feature = (
            f'<bind xmlns="{BIND}"/>'
            if self.account
            else f'<mechanisms xmlns="{SASL}"><mechanism>PLAIN</mechanism></mechanisms>'
        )
        self.send(f"<stream:features>{feature}</stream:features>")

    def _handle(self, stanza: Element) -> None:
        kind = stanza.tag.removeprefix(f"{{{CLIENT}}}")
        if not self.account:
            self._log_in(stanza)
        elif not self.jid:
            self._bind(stanza)
        elif kind == "message":
            stanza.set("from", self.jid)  # Whatever the client claimed.
            self._router.route(stanza)
        elif kind == "presence" and stanza.get("to") is None:
            self.present = stanza.get("type") is None
        elif kind == "iq" and stanza.get("type") in ("get", "set"):
            if stanza.find("{urn:xmpp:ping}ping") is not None:
                self._answer(stanza, "result")
            else:
                unavailable = '<service-unavailable xmlns="urn:ietf:params:xml:ns:xmpp-stanzas"/>'
                self._answer(stanza, "error", f'<error type="cancel">{unavailable}</error>')

    def _log_in(self, auth: Element) -> None:
        if auth.tag != f"{{{SASL}}}auth":
            raise StreamError("not-authorized")
        try:
            _, name, password = base64.b64decode(auth.text or "").decode().split("\0")
        except ValueError:
            name = password = ""
        account = f"{name.lower()}@{self._domain}"
        expected = self._router.passwords.get(account)
        if expected and hmac.compare_digest(expected.encode(), password.encode()):
            self.account = account
            self.send(f'<success xmlns="{SASL}"/>')
            self._expect_stream()
        else:
            self._close(f'<failure xmlns="{SASL}"><not-authorized/></failure>')

    def _bind(self, iq: Element) -> None:
        bind = iq.find(f"{{{BIND}}}bind")
        if bind is None:
            raise StreamError("not-authorized")
        resource = bind.findtext(f"{{{BIND}}}resource")
        if not resource or f"{self.account}/{resource}" in self._router.sessions:
            resource = secrets.token_hex(8)
        self.jid = f"{self.account}/{resource}"
        self._router.sessions[self.jid] = self
        self._deadline.cancel()
        self._answer(iq, "result", f'<bind xmlns="{BIND}"><jid>{escape(self.jid)}</jid></bind>')

    def _answer(self, iq: Element, kind: str, body: str = "") -> None:
        sender = f" from={quoteattr(to)}" if (to := iq.get("to")) else ""
        self.send(f'<iq type="{kind}" id={quoteattr(iq.get("id", ""))}{sender}>{body}</iq>')


def _write(element: Element, inherited: str) -> str:
    """As XMPP wants it, with default namespaces where ElementTree would invent prefixes."""
    namespace, _, name = element.tag.removeprefix("{").rpartition("}")
    attributes = {key: value for key, value in element.items() if not key.startswith("{")}
    if namespace != inherited:
        attributes["xmlns"] = namespace
    opening = "".join(f" {key}={quoteattr(value)}" for key, value in attributes.items())
    inside = "".join(_write(child, namespace) + escape(child.tail or "") for child in element)
    return f"<{name}{opening}>{escape(element.text or '')}{inside}</{name}>"


async def serve(env: Mapping[str, str]) -> None:
    backend, worker = read_settings("backend", env), read_settings("worker", env)
    if not (backend and worker):
        raise SettingsError("Set USHER_XMPP_HOST, such as to 127.0.0.1.")
    if backend.tls:  # Which the settings allow to be off only on loopback.
        raise SettingsError("The router has no TLS: use a loopback host and USHER_XMPP_TLS=off.")
    router = Router({backend.jid: backend.password, worker.jid: worker.password})
    loop = asyncio.get_running_loop()
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stopping.set)
    server = await loop.create_server(lambda: Session(router), backend.host, backend.port)
    await stopping.wait()
    server.close()


def main() -> None:
    try:
        asyncio.run(serve(os.environ))
    except (SettingsError, OSError) as error:
        sys.exit(f"The XMPP router cannot start. {error}")


if __name__ == "__main__":
    main()
