import os
import ssl
import subprocess

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from handlers.outside import mail as sending
from tests.handlers.outside.support import KEY, send
from tests.support.outside import Mailbox
from tests.support.servers import free_port


def mail(to="ada@example.org", subject="Hello", body="Hi", **more):
    return send("mail", "mail", to=to, subject=subject, body=body, **more)


def test_a_mail_arrives_as_it_was_written(mailbox):
    body = f"Grüße\n.\nhttps://example.org/{'x' * 2000}\n"
    assert mail(" ada@bücher.example ", "Grüße " * 30 + "!", body, html="<p>Hi</p>").result == "ok"
    [envelope], [got] = mailbox.envelopes, mailbox.mails
    assert envelope.mail_from == "shop@example.org"
    assert envelope.rcpt_tos == ["ada@xn--bcher-kva.example"]
    assert (got["From"], got["Subject"]) == ("Café <shop@example.org>", "Grüße " * 30 + "!")
    assert got["Message-ID"] == f"<{KEY}@example.org>"
    assert got.get_body(["plain"]).get_content().splitlines() == body.splitlines()
    assert got.get_body(["html"]).get_content().strip() == "<p>Hi</p>"
    assert envelope.content.isascii()


def test_a_name_outside_ascii_is_kept(mailbox):
    assert mail("zoë@example.org").result == "ok"
    assert mailbox.envelopes[0].rcpt_tos == [mailbox.mails[0]["To"]] == ["zoë@example.org"]


def test_a_subject_stays_text(mailbox):
    encoded = "=?utf-8?q?Hi=0D=0ABcc:_eve@example.org?="
    subjects = ["Hi\r\nBcc: eve@example.org", "Hi\u2028there", encoded, "x" * 2000, "a b " * 50]
    for subject in subjects:
        mail(subject=subject)
    assert [got["Subject"] for got in mailbox.mails] == [" ".join(s.split()) for s in subjects]
    assert not any(got["Bcc"] for got in mailbox.mails)


def test_a_recipient_is_one_bare_address(mailbox):
    addresses = ["a@example.org, b@example.org", "a@example.org\r\nBcc: b@example.org", "ada", ""]
    addresses += ["A <a@example.org>", "a@example.org> NOTIFY=NEVER", "=?utf-8?q?b?=@example.org"]
    assert {mail(to).code for to in addresses} == {"recipient_refused"}
    assert mailbox.envelopes == []


def test_only_a_lasting_fault_of_the_address_refuses_the_recipient(mailbox):
    def reply(to_recipient, to_content="250 OK"):
        mailbox.to_recipient, mailbox.to_content = to_recipient, to_content
        got = mail()
        assert "hush" not in got.detail
        return got.result, got.code, got.permanent

    assert reply("550 5.1.1 hush") == reply("553 hush") == ("error", "recipient_refused", False)
    assert reply("450 4.2.0 hush") == ("failed", "smtp_450", False)
    assert reply("554 5.7.1 hush") == ("failed", "smtp_554", False)
    assert reply("250 OK", "451 hush") == ("failed", "smtp_451", False)
    assert reply("250 OK", "552 hush") == ("failed", "smtp_552", True)


WRONG_RECIPIENT = [
    "550 5.1.1 <ada@example.org>: Recipient address rejected: User unknown in relay table",
    "550-5.1.1 The email account that you tried to reach does not exist.\r\n550 5.1.1 Try again",
    "550-Sorry.\r\n550 5.1.1 Nobody here",
    "550 5.1.10 RESOLVER.ADR.RecipientNotFound; Recipient not found by SMTP address lookup",
    "550 5.2.1 The email account that you tried to reach is disabled.",
    "550 5.1.0 <relay@example.org>: Recipient address rejected: User unknown",
    "501 5.1.3 Bad recipient address syntax",
    "550 sorry, no mailbox here by that name. (#5.1.1)",
    "550 User unknown",
    "550 No Such User Here",
    "550 Unrouteable address",
    "550 <sender@example.org>: mailbox does not exist",
]
OTHER_FAULTS = [
    "550 5.1.0 <shop@example.org>: Sender address rejected: User unknown in virtual table",
    "550 5.1.1 <shop@example.org>: Sender address rejected: User unknown",
    "553 5.1.7 The address is invalid",
    "550-Verification failed for <a@b.org>\r\n550-Unknown user\r\n550 Sender verify failed",
    "550-5.2.1 The user you are trying to contact is receiving mail at a rate\r\n550 5.2.1 ...",
    "552-5.2.2 The email account that you tried to reach is over quota.\r\n552 5.2.2 Sorry",
    "550 5.4.5 Daily user sending limit exceeded.",
    "550 5.4.1 Recipient address rejected: Access denied.",
    "554 5.3.5 Local configuration error",
    "503 5.5.1 Error: need MAIL command",
    "553 sorry, that domain isn't in my list of allowed rcpthosts",
    "553 Relaying is not allowed",
    "550 relay not permitted",
    "550 Mailbox full",
    "550 Your account is disabled",
    "550 5.1.1.9 is listed at example.net",
    "550 Administrative prohibition",
    "450 4.1.1 User unknown",
]


def test_a_recipient_is_refused_only_on_evidence_that_it_is_wrong(mailbox):
    def outcome(reply):
        mailbox.to_recipient = reply
        got = mail()
        return "retried" if got.code.startswith("smtp_") and not got.permanent else got.code

    expected = dict.fromkeys(WRONG_RECIPIENT, "recipient_refused")
    expected |= dict.fromkeys(OTHER_FAULTS, "retried")
    assert {reply: outcome(reply) for reply in expected} == expected


def test_a_server_without_smtputf8_is_no_evidence_against_an_address(monkeypatch):
    server = Controller(Mailbox(), "127.0.0.1", free_port(), enable_SMTPUTF8=False)
    monkeypatch.setenv("USHER_DESTINATION_MAIL_FROM", "shop@example.org")
    monkeypatch.setenv("USHER_DESTINATION_MAIL_URL", f"smtp://127.0.0.1:{server.port}")
    server.start()
    try:
        reply = mail("zoë@example.org")
    finally:
        server.stop()
    assert (reply.result, reply.code, reply.permanent) == ("failed", "smtp_ascii_only", True)


def test_a_wrong_sender_is_named(mailbox, monkeypatch):
    for value in ("", "shop", "a@example.org, b@example.org", "Shop <", "a@"):
        monkeypatch.setenv("USHER_DESTINATION_MAIL_FROM", value)
        assert "USHER_DESTINATION_MAIL_FROM" in mail().detail


def test_a_server_that_is_down_is_retried(mailbox, monkeypatch):
    monkeypatch.setenv("USHER_DESTINATION_MAIL_URL", f"smtp://127.0.0.1:{free_port()}")
    reply = mail()
    assert (reply.code, reply.permanent) == ("unreachable", False)


def test_a_server_elsewhere_gets_nothing_without_tls(mailbox, monkeypatch):
    monkeypatch.setattr(sending, "_LOOPBACK", ())
    assert "TLS" in mail().detail
    assert mailbox.envelopes == []
    url = os.environ["USHER_DESTINATION_MAIL_URL"]
    monkeypatch.setenv("USHER_DESTINATION_MAIL_URL", url.replace("smtp:", "smtp+plain:"))
    assert mail().result == "ok"


@pytest.mark.filterwarnings("ignore:Session.login_data")
def test_it_logs_in_over_starttls_to_a_server_that_it_can_verify(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)

    def log_in(server, session, envelope, mechanism, given):
        return AuthResult(success=tuple(given) == (b"me@shop", b"p/ss"), handled=False)

    box, port = Mailbox(), free_port()
    server = Controller(
        box, "127.0.0.1", port, tls_context=tls, authenticator=log_in, auth_required=True
    )
    monkeypatch.setattr(sending, "_LOOPBACK", ())
    monkeypatch.setattr(sending, "_tls", sending._tls.__wrapped__)
    monkeypatch.setenv("USHER_DESTINATION_MAIL_FROM", "shop@example.org")
    monkeypatch.setenv("USHER_DESTINATION_MAIL_URL", f"smtp://me%40shop:p%2Fss@127.0.0.1:{port}")
    server.start()
    try:
        assert "Cert" in mail().detail
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert mail().result == "ok"
    finally:
        server.stop()
    assert len(box.envelopes) == 1
