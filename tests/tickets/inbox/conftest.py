import html
import re

import pytest
from django.test import Client

from tests.support.forms import hidden_inputs


class Visitor:
    """A user's browser, without JavaScript. It follows redirects, and sends CSRF tokens."""

    def __init__(self, user):
        self.user, self.client = user, Client(enforce_csrf_checks=True)
        self.client.force_login(user)

    def open(self, address="", **query):
        address = address if isinstance(address, str) else f"{address.pk}/"
        return Page(self, self.client.get(f"/inbox/{address}", query or None, follow=True))


class Page:
    def __init__(self, visitor, response):
        self.visitor, self.response, self.html = visitor, response, response.text
        self.status, self.path = response.status_code, response.request["PATH_INFO"]
        self.text = " ".join(html.unescape(re.sub("<[^>]+>", " ", self.html)).split())

    @property
    def tasks(self):
        return [int(pk) for pk in re.findall(r'<li><a href="/inbox/([0-9]+)/"', self.html)]

    def press(self, label, typed=None):
        forms = re.findall("<form.*?</form>", self.html, re.DOTALL)
        [form] = [each for each in forms if f">{label}</button>" in each]
        address = f"{self.path}?{self.response.request.get('QUERY_STRING', '')}"
        data = hidden_inputs(form) | (typed or {})
        return Page(self.visitor, self.visitor.client.post(address, data, follow=True))

    def follow(self, label):
        [address] = re.findall(f'<a [^>]*href="([^"]+)"[^>]*>{label}</a>', self.html)
        return Page(self.visitor, self.visitor.client.get(html.unescape(address), follow=True))


@pytest.fixture
def visit():
    return lambda user, *address, **query: Visitor(user).open(*address, **query)
