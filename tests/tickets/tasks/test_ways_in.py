"""Every rule, through every way in."""

from dataclasses import replace
from functools import cached_property

from django.contrib.auth.models import Permission, User
from django.contrib.messages import get_messages
from django.db.models import Q
from django.test import Client

from tests.support.backend import client_for
from tests.support.databases import on_postgres
from tests.support.purchases import DECIDE
from tickets import Field, Forbidden, rules
from tickets.engine import act, assign
from tickets.forms.submitting import proof
from tickets.models import Ticket

REASON = {"reason": "Checked."}
TYPED = {"decide-reason": "Checked."}

# Each with a user who fits it and one who does not. The buyer creates, and the manager approves.
RULES = [
    (rules.Assignee(), "clerk", "colleague"),
    (rules.Offered(), "colleague", "outsider"),
    (rules.Person("manager") | rules.Made("create"), "manager", "clerk"),
    (rules.Made("create"), "buyer", "manager"),
    (rules.Offered() & ~rules.Made("approve"), "clerk", "manager"),
    (rules.Where(lambda user: ~Q(manager=user), "others"), "outsider", "manager"),
]


class Caller:
    """Each way returns what the user is told."""

    def __init__(self, user):
        self.user, self.api = user, client_for(user)

    @cached_property
    def browser(self):
        client = Client()
        client.force_login(self.user)
        return client

    def python(self, ticket):
        try:
            return act(ticket, "decide", by=self.user, arguments=REASON)
        except Forbidden as error:
            return error.detail

    def desk_button(self, ticket, others="", fields=REASON):
        data = {"operation": "action-decide", "tickets": f"{ticket.pk}:{ticket.stay}{others}"}
        self.browser.cookies.pop("messages", None)
        response = self.browser.post("/admin/tickets/ticket/operate/", data | fields)
        return " ".join([response.text, *map(str, get_messages(response.wsgi_request))])

    def desk_form(self, ticket):
        return self.desk_button(ticket, fields=TYPED | {"filled": "1"})

    def desk_bulk(self, ticket):
        # The first ticket has finished, and only makes this a batch.
        return self.desk_button(ticket, f",{Ticket.objects.earliest('pk').pk}:1")

    def inbox(self, ticket):
        # As from a page that was served while the user still fitted the rule.
        shown = proof(ticket, self.user, "decide")
        data = {"action": "decide", "stay": ticket.stay, "shown": shown}
        return self.browser.post(f"/inbox/{ticket.pk}/", data | TYPED).text

    def tickets_route(self, ticket):
        return self.api.post(f"tickets/{ticket.pk}/actions/decide/", {"arguments": REASON}).text

    def tasks_route(self, ticket):
        return self.api.post(f"tasks/{ticket.pk}/actions/decide/", {"arguments": REASON}).text

    def lists(self, ticket):
        return ticket.pk in [each["id"] for each in self.api.get("tasks/").json()["results"]]


WAYS = ("python", "desk_button", "desk_form", "desk_bulk", "inbox", "tickets_route", "tasks_route")


@on_postgres
def test_every_rule_holds_through_every_way_in(purchases):
    actions, tasks = purchases.type.actions, purchases.type.tasks
    purchases.type.move(
        "decide", source="APPROVED", target="SIGNED", permission=DECIDE, arguments=[Field("reason")]
    )
    purchases.type.action("comment", source="APPROVED", permission=DECIDE)(lambda row, call: None)
    User.objects.update(is_staff=True)
    Permission.objects.get(codename="view_ticket").user_set.set(User.objects.all())
    callers = {user.username: Caller(user) for user in User.objects.all()}
    purchases.new("SIGNED")

    def approved(rule):
        ticket = purchases.new()
        act(ticket, "approve", by=purchases.manager)
        if rule == rules.Assignee():
            assign(ticket, purchases.clerk, by="test")
        return Ticket.objects.get(pk=ticket.pk)

    def status_of(ticket):
        return Ticket.objects.get(pk=ticket.pk).status

    for rule, *names in RULES:
        fitting, other = (callers[name] for name in names)
        actions["decide"] = replace(actions["decide"], rule=rule)
        tasks["APPROVED"] = replace(tasks["APPROVED"], actions=("decide",))
        ticket = approved(rule)
        assert fitting.api.get(f"tasks/{ticket.pk}/").json()["actions"][0]["name"] == "decide"
        assert not other.api.get(f"tasks/{ticket.pk}/").json().get("actions"), rule
        assert not other.lists(ticket), rule
        assert fitting.lists(ticket) or not fitting.user.groups.exists(), rule

        # With an action that is open to all, everyone sees the task, so only the rule can refuse.
        tasks["APPROVED"] = replace(tasks["APPROVED"], actions=("decide", "comment"))
        for way in WAYS:
            told = getattr(other, way)(ticket)
            assert "is only for" in told or "is not for" in told, (rule, way)
            assert status_of(ticket) == "APPROVED", (rule, way)
            getattr(fitting, way)(ticket)
            assert status_of(ticket) == "SIGNED", (rule, way)
            ticket = approved(rule)
