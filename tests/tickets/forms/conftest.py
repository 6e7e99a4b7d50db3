import pytest
from django.template.loader import render_to_string
from django.test import RequestFactory

from tests.support.forms import hidden_inputs
from tickets import forms
from tickets.models import Ticket


class Page:
    """One action's form, as it was served to a user."""

    def __init__(self, ticket_type, ticket, name, user):
        self.ticket, self.name, self.user = ticket, name, user
        self.html = self.render(forms.form_for(self._fresh(), ticket_type.actions[name], user))
        self.hidden = hidden_inputs(self.html)

    def request(self, **typed):
        own = {f"{self.name}-{field}": value for field, value in typed.items()}
        request = RequestFactory().post("/", self.hidden | own)
        request.user = self.user
        return request

    def send(self, **typed):
        result = forms.submit(self.request(**typed), self._fresh())
        self.html = self.render(result.form)
        return result

    def render(self, form):
        return render_to_string("usher/forms/form.html", {"form": form, "csrf_token": "token"})

    def _fresh(self):
        return Ticket.objects.get(pk=self.ticket.pk)


@pytest.fixture
def page(purchases):
    def serve(ticket, name, user=None):
        return Page(purchases.type, ticket, name, user or purchases.manager)

    return serve
