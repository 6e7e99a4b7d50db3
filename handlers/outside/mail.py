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

# An enhanced status code (RFC 3463) starts a line of the reply, or follows "#" as qmail writes it.
_STATUS = re.compile(r"(?:^ *|#)([245]\.[0-9]{1,3}\.[0-9]{1,3})(?!\.?[0-9])", re.MULTILINE)
_BAD_RECIPIENT = ("5.1.1", "5.1.2", "5.1.3", "5.1.4", "5.1.6", "5.1.10")
"""No such mailbox, no such domain, bad syntax, ambiguous, moved away, a domain without mail."""
_VAGUE = ("", "5.0.0", "5.1.0", "5.2.0", "5.2.1")
"""The enhanced codes that leave it to the reply's words whether the recipient is wrong."""
_NAME_NOT_ALLOWED = 553

_WHO = r"(?:user|recipient|mailbox|account|address|alias)"
_SAYS_NO_RECIPIENT = re.compile(
    rf"\b(?:no such|unknown|invalid|bad|illegal|unroute?able|non-?existent|no|not a valid)"
    rf" (?:local |e-?mail |or illegal )?(?:{_WHO}|person)"
    rf"|{_WHO}\b.{{0,40}}\b(?:unknown|not known|not found|not exist|doesn't exist|invalid"
    r"|disabled|inactive|deactivated|no longer|not local)"
    r"|doesn't have an? \S+ account"
)
_BLAMES_SENDER = re.compile(r"\bsender\W+(?:address|verif|reject|unknown|domain|is\b|not\b)")
_BLAMES_SOMETHING_ELSE = re.compile(
    r"\b(?:sender|from\b|return.path|relay(?! recipient)|rcpthosts|auth|log ?in|password|helo|ehlo"
    r"|client|ip\b|reverse|r?dns|ptr\b|spf|dkim|dmarc|tls|starttls|spam|block|black|banned|policy"
    r"|denied|quota|full\b|storage|limit|rate\b|too many|temporar|try again later|config"
    r"|your (?:account|address|domain|host|server)|sending)"
)
_QUOTED_ADDRESS = re.compile("@|://")


async def send(envelope: Envelope, key: str) -> None:
    variables = Variables("DESTINATION", envelope.destination)
    url, author, data = variables.url(*_PORTS), _author(variables), envelope.data
    recipient = recipient_of(envelope)
    content = _compose(author, recipient, data, key)
    try:
        await _submit(url, author.addr_spec, recipient, content)
    except aiosmtplib.SMTPResponseException as error:
        raise _refusal(error) from None
    except (aiosmtplib.SMTPServerDisconnected, aiosmtplib.SMTPConnectError, OSError) as error:
        raise unreachable(error) from None
    except aiosmtplib.SMTPException:
        raise variables.wrong("URL", "a server that offers the TLS and login it names") from None


def recipient_of(envelope: Envelope) -> str:
    """The address that a mail goes to. Raises `DeclaredError` if it is malformed."""
    if not (recipient := _address(envelope.data.get("to"))):
        raise DeclaredError(RECIPIENT_REFUSED, "The recipient is not one mail address.")
    return recipient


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
            # The address may be right, and another server would take it.
            detail = "The mail server takes ASCII addresses only."
            raise Failure(detail, code="smtp_ascii_only", permanent=True) from None
        # The mail is accepted. A failed goodbye must not have it sent again.
        with contextlib.suppress(aiosmtplib.SMTPException, OSError):
            await smtp.quit(timeout=1)
    finally:
        smtp.close()


def _refusal(error: aiosmtplib.SMTPResponseException) -> Exception:
    """The error to raise for an SMTP refusal: a refused recipient, or a `Failure`."""
    # Only the codes are kept, since the server's words may quote the mail or the login.
    status = found[1] if (found := _STATUS.search(error.message)) else ""
    detail = f"The mail server answered {f'{error.code} {status}'.strip()}."
    # 530 and x.7.x say that we may not send: the operator's to mend, and no fault of the mail.
    final = error.code >= 500 and error.code != 530 and status[1:4] != ".7."
    about_recipient = isinstance(error, aiosmtplib.SMTPRecipientRefused)
    if final and about_recipient and _recipient_is_wrong(error.code, status, error.message):
        return DeclaredError(RECIPIENT_REFUSED, detail)
    permanent = final and isinstance(error, aiosmtplib.SMTPDataError)
    return Failure(detail, code=f"smtp_{error.code}", permanent=permanent)


def _recipient_is_wrong(code: int, status: str, reply: str) -> bool:
    """Whether a 5xx reply to RCPT is evidence against the recipient's address.

    Servers put off their checks of the sender, the login and the client until RCPT, so the refusal
    alone is none. In doubt the answer is no, since a refused delivery cannot be retried.
    """
    # An address such as relay@example.org must not be read as one of the server's words.
    words = " ".join(word for word in reply.lower().split() if not _QUOTED_ADDRESS.search(word))
    if status in _BAD_RECIPIENT:
        return not _BLAMES_SENDER.search(words)
    if status not in _VAGUE or _BLAMES_SOMETHING_ELSE.search(words):
        return False
    return code == _NAME_NOT_ALLOWED or bool(_SAYS_NO_RECIPIENT.search(words))
