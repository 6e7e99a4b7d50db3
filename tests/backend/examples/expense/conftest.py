from datetime import datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from django.contrib.auth.models import Group, User

from backend.examples.expense import people as cast
from backend.examples.expense.ticket_types import expense
from tickets.engine import act, create


def london(text):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo("Europe/London"))


def details(amount):
    return {"purpose": "Fair", "amount": amount, "spent_on": "2030-01-04", "category": "travel"}


@pytest.fixture
def people(usher, settings):
    settings.USHER_PUBLIC_URL = "http://testserver"
    users = {role: User.objects.create_user(role, f"{role}@example.org") for role in cast.GROUPS}
    for role, user in users.items():
        user.groups.set(Group.objects.filter(name__in=cast.GROUPS[role]))
    cast.introduce(users)
    return SimpleNamespace(**users)


@pytest.fixture
def file(usher, people):
    """Files a claim, and lets its handlers run."""
    usher.fake("pay", {})

    def file(euros, by=people.claimant):
        inputs = details({"amount": euros, "currency": "EUR"}) | {"claimant": by.username}
        ticket = create(expense, by="test", inputs=inputs)
        usher.run()
        return ticket

    return file


@pytest.fixture
def do(usher):
    def do(user, ticket, action, **arguments):
        act(ticket, action, by=user, arguments=arguments)
        usher.run()
        return usher.ticket(ticket).status

    return do
