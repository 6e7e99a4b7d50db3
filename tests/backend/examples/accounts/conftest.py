import re

import pytest
from django.test import Client

from backend.examples.accounts.models import EmailChange, SignUp

HOME = "/examples/accounts/"
PASSWORD = "correct horse battery"


class Person:
    """Uses the pages, and lets the workers run after each step."""

    def __init__(self, usher, mailbox):
        self.usher, self.mailbox, self.browser = usher, mailbox, Client()

    def post(self, page="", **fields):
        answer = self.browser.post(HOME + page, fields, follow=True)
        self.usher.run()
        return answer

    def sign_up(self, email="ada@example.org", password=PASSWORD, nickname="Ada"):
        self.page = self.post("sign-up/", nickname=nickname, email=email, password=password)
        return SignUp.objects.last()

    def log_in(self, email="ada@example.org", password=PASSWORD):
        return self.post("log-in/", email=email, password=password).text

    def join(self, email="ada@example.org"):
        self.sign_up(email)
        self.confirm(self.link())
        assert "Hello, Ada" in self.log_in(email)
        return self

    def change_to(self, email, password=PASSWORD):
        self.page = self.post(email=email, password=password)
        return EmailChange.objects.last()

    def link(self):
        """In the latest mail."""
        return re.search(r"http\S+", self.mailbox.mails[-1].get_content())[0]

    def confirm(self, link):
        answer = Client().post(link)
        self.usher.run()
        return answer.text

    def sees(self):
        return self.browser.get(HOME).text

    def greetings(self):
        return [mail["To"] for mail in self.mailbox.mails if mail["Subject"] == "Greetings"]


@pytest.fixture
def person(usher, mailbox, settings):
    settings.USHER_PUBLIC_URL = "http://testserver"
    return lambda: Person(usher, mailbox)


@pytest.fixture
def ada(person):
    return person()
