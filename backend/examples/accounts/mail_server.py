"""A stand-in for a mail provider. It prints what it is given, and passes nothing on."""

import asyncio
import email
import email.policy
import socket
from dataclasses import dataclass
from typing import Any, Self

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import Envelope

from backend.dev.stand_ins import HOST, StandIn

BOUNCING = "bounce.example"
"""Mail to this domain is accepted, and then reported as bounced."""


@dataclass(frozen=True)
class Mail:
    to: str
    subject: str
    body: str


class MailServer(StandIn):
    def __init__(self) -> None:
        self.mails: list[Mail] = []
        self.quiet = False

    def variables(self) -> dict[str, str]:
        return {
            "USHER_DESTINATION_MAIL_URL": f"smtp://{HOST}:{self._server.port}",
            "USHER_DESTINATION_MAIL_FROM": "Accounts <accounts@example.org>",
        }

    def __enter__(self) -> Self:
        with socket.create_server((HOST, 0)) as probe:
            port = probe.getsockname()[1]
        self._server = Controller(self, HOST, port, server_hostname="localhost", ready_timeout=60)
        self._server.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.stop()

    async def handle_DATA(self, server: Any, session: Any, envelope: Envelope) -> str:
        content = envelope.original_content or b""
        message = email.message_from_bytes(content, policy=email.policy.default)
        mail = Mail(envelope.rcpt_tos[0], message["Subject"], message.get_content())
        if mail.to.endswith(f"@{BOUNCING}"):
            bounce = {"id": f"bounce:{message['Message-ID']}", "email": mail.to}
            await asyncio.to_thread(self.api.request, "POST", "/examples/accounts/bounces/", bounce)
            return "250 OK"
        self.mails.append(mail)
        if not self.quiet:
            print(f"\nMail to {mail.to}: {mail.subject}\n\n{mail.body}", flush=True)
        return "250 OK"
