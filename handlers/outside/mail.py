"""Sending a mail delivery, through its destination's SMTP server."""

import contextlib
import re
import ssl
from email import policy
from email.errors import MessageError
from email.header import Header
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate
from functools import cache
from typing import Any

import aiosmtplib
from yarl import URL

from handlers.outside.deliveries import RECIPIENT_REFUSED, Envelope
from handlers.outside.errors import DeclaredError, Failure
from handlers.outside.http import unreachable
from handlers.outside.settings import Variables

MAX_ADDRESS = 254

_PORTS = {"smtp": 587, "smtps": 465, "smtp+plain": 25}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_ADDRESS = re.compile(rf"({_ATOM}(?:\.{_ATOM})*)@([\w-]+(?:\.[\w-]+)*)")
_POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")


async def send(envelope: Envelope, key: str) -> None:
    variables = Variables("DESTINATION", envelope.destination)
    url, author, data = variables.url(*_PORTS), _author(variables), envelope.data
    if not (recipient := _address(data.get("to"))):
        raise DeclaredError(RECIPIENT_REFUSED, "The recipient is not one mail address.")
    content = _compose(author, recipient, data, key)
    try:
        await _submit(url, author.addr_spec, recipient, content)
    except aiosmtplib.SMTPResponseException as error:
        raise _refusal(error) from None
    except (aiosmtplib.SMTPServerDisconnected, aiosmtplib.SMTPConnectError, OSError) as error:
        raise unreachable(error) from None
    except aiosmtplib.SMTPException:
        raise variables.wrong("URL", "a server that offers the TLS and login it names") from None


def _author(variables: Variables) -> Address:
    with contextlib.suppress(ValueError, IndexError, MessageError):
        [author] = _POLICY.header_factory("From", variables.get("FROM")).addresses
        if address := _address(author.addr_spec):
            return Address(author.display_name, addr_spec=address)
    raise variables.wrong("FROM", "one address, such as Shop <shop@example.org>")


def _address(value: Any) -> str | None:
    """The value as one bare mail address with its domain in ASCII, or None if it is not one."""
    text = value.strip() if isinstance(value, str) else ""
    # Mail programs would decode what follows "=?" into some other address.
    if len(text) <= MAX_ADDRESS and "=?" not in text and (match := _ADDRESS.fullmatch(text)):
        with contextlib.suppress(ValueError):
            return f"{match[1]}@{URL.build(host=match[2]).raw_host}"
    return None


def _compose(author: Address, recipient: str, data: dict[str, Any], key: str) -> bytes:
    message = EmailMessage(_POLICY.clone(utf8=not recipient.isascii()))
    message["From"] = author
    message.set_raw("To", recipient)
    message.set_raw("Subject", _subject(data.get("subject") or ""))
    message["Date"] = formatdate(usegmt=True)
    # The same on every attempt, so that mailboxes can drop a repeat.
    message.set_raw("Message-ID", f"<{key}@{author.domain}>")
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(data.get("body") or "")
    if html := data.get("html"):
        message.add_alternative(html, subtype="html")
    return message.as_bytes()


def _subject(text: str) -> str:
    """Encode a Subject header. `EmailMessage` would decode text that looks like an encoded word."""
    line = " ".join(text.split())
    plain = line.isascii() and line.isprintable() and "=?" not in line and len(line) < 900
    return Header(line, "ascii" if plain else "utf-8", header_name="Subject").encode()


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


async def _submit(url: URL, author: str, recipient: str, content: bytes) -> None:
    plain = url.scheme == "smtp+plain" or (url.scheme == "smtp" and url.host in _LOOPBACK)
    smtp = aiosmtplib.SMTP(
        hostname=url.raw_host,
        port=url.explicit_port or _PORTS[url.scheme],
        username=url.user,
        password=url.password,
        use_tls=url.scheme == "smtps",
        start_tls=url.scheme == "smtp" and not plain,
        tls_context=None if plain else _tls(),
        timeout=None,
    )
    try:
        await smtp.connect()
        options = [] if recipient.isascii() else ["SMTPUTF8"]
        try:
            await smtp.sendmail(author, [recipient], content, mail_options=options)
        except aiosmtplib.SMTPRecipientsRefused as error:
            raise error.recipients[0] from None
        except aiosmtplib.SMTPNotSupported:
            raise DeclaredError(
                RECIPIENT_REFUSED, "The server takes ASCII addresses only."
            ) from None
        # The mail is accepted. A failed goodbye must not have it sent again.
        with contextlib.suppress(aiosmtplib.SMTPException, OSError):
            await smtp.quit(timeout=1)
    finally:
        smtp.close()


def _refusal(error: aiosmtplib.SMTPResponseException) -> Exception:
    """The error to raise for an SMTP refusal: a refused recipient, or a `Failure`."""
    # Only the codes are kept, since the server's words may quote the mail or the login.
    status = re.match(r"[245]\.\d{1,3}\.\d{1,3}", error.message)
    detail = f"The mail server answered {error.code}{f' {status[0]}' if status else ''}."
    # 530 and x.7.x say that we may not send: the operator's to mend, and no fault of the address.
    ours = error.code == 530 or (status and status[0].split(".")[1] == "7")
    final = error.code >= 500 and not ours
    if final and isinstance(error, aiosmtplib.SMTPRecipientRefused):
        return DeclaredError(RECIPIENT_REFUSED, detail)
    permanent = final and isinstance(error, aiosmtplib.SMTPDataError)
    return Failure(detail, code=f"smtp_{error.code}", permanent=permanent)
