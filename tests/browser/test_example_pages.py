"""The pages of the accounts and upload examples, with real workers and a real mail server."""

import re

import pytest
from playwright.sync_api import expect

from backend.dev.sandbox import Sandbox
from backend.examples.accounts.mail_server import MailServer
from backend.examples.accounts.models import Account
from backend.examples.upload.demo import Checks
from backend.examples.upload.samples import package
from backend.examples.upload.views import MAX_BYTES
from tests.support.waiting import wait_for
from tickets.models import Queue

PATIENCE = {"timeout": 30_000}


@pytest.fixture(scope="module")
def mail():
    with MailServer() as server:
        yield server


@pytest.fixture(scope="module")
def running(tmp_path_factory, migrated, mail):
    variables = {"USHER_EXAMPLES": "true", "INTERVAL_TIME_BD_REQ": "1"}
    variables |= mail.variables() | Checks().variables()
    sandbox = Sandbox(tmp_path_factory.mktemp("site"), variables)
    with migrated(sandbox).run("--no-demo"):
        yield sandbox


def press(page, name, then):
    page.get_by_role("button", name=name).click()
    expect(page.get_by_text(then).first).to_be_visible(**PATIENCE)


def choose(page, name, content):
    file = {"name": name, "mimeType": "application/zip", "buffer": content}
    page.get_by_label("Package").set_input_files(file)


def test_a_person_signs_up_confirms_and_logs_in(site, mail):
    page = site.visitor()
    page.goto("/examples/accounts/")
    page.get_by_role("link", name="Sign up").click()
    page.get_by_label("Nickname").fill("Zoë")
    page.get_by_label("Email").fill("Zoe@Example.org")
    page.get_by_label("Password").fill("password")
    press(page, "Sign up", then="too common")
    page.get_by_label("Password").fill("correct horse battery")
    press(page, "Sign up", then="on its way to zoe@example.org")

    [letter] = wait_for(lambda: mail.mails)
    page.goto(re.search(r"http\S+", letter.body)[0])
    press(page, "Confirm", then="Thank you")
    wait_for(Account.objects.exists)
    page.get_by_role("link", name="Continue").click()
    page.get_by_label("Email").fill("zoe@example.org")
    page.get_by_label("Password").fill("correct horse battery")
    press(page, "Log in", then="Hello, Zoë")
    page.goto("/admin/")
    assert "/admin/login/" in page.url


def test_an_upload_shows_progress_and_then_asks(site):
    page, checking = site.visitor(), Queue.objects.filter(name="upload:CHECKING")
    page.goto("/examples/upload/")
    choose(page, "large.zip", bytes(MAX_BYTES + 1))
    assert "10 MiB" in page.get_by_label("Package").evaluate("input => input.validationMessage")

    checking.update(paused=True)
    choose(page, "greeter.zip", package(description="Says <b>hello</b>."))
    press(page, "Upload", then="0%: Opening the archive")
    checking.update(paused=False)
    expect(page.get_by_text("Says <b>hello</b>.")).to_be_visible(**PATIENCE)
    press(page, "Confirm", then="Registered")
    page.get_by_role("link", name="Upload another").click()
    expect(page.get_by_text("greeter 1.0.0")).to_be_visible(**PATIENCE)
