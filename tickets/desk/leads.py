"""Names of other tickets and links to them, for whoever may open them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from django.contrib.admin import AdminSite
from django.contrib.admin.utils import quote
from django.db.models import Model
from django.http import HttpRequest
from django.urls import reverse

from tickets.declaring import registry
from tickets.models import Ticket


class Link(NamedTuple):
    name: str
    url: str


class Leads:
    def __init__(self, site: AdminSite, request: HttpRequest) -> None:
        self._site, self._request = site, request
        self.seen: dict[int, tuple[Ticket, Link]] = {}
        """The tickets that `may_see` has allowed, each with its page."""

    def may_see(self, ticket: Ticket) -> bool:
        """Whether the user can open the ticket's own page, or else its subject's."""
        own, subject = self.pages(Ticket, [ticket.pk]), self.subjects([ticket])
        if link := own.get(ticket.pk) or subject.get(ticket.pk):
            name = subject[ticket.pk].name if subject else ticket.type
            self.seen[ticket.pk] = ticket, Link(f"Ticket {ticket.pk} ({name})", link.url)
        return bool(link)

    def subjects(self, tickets: Iterable[Ticket]) -> dict[int, Link]:
        """The pages of these tickets' subjects that the user may open, by the ticket's id."""
        ids: dict[type[Model], list[int]] = defaultdict(list)
        found: dict[int, Link] = {}
        for ticket in tickets:
            ticket_type = registry.find(ticket.type)
            if ticket_type and ticket_type.subjects is not None:
                ids[ticket_type.subjects.model].append(ticket.pk)
        for model, tickets_of_model in ids.items():
            found |= self.pages(model, tickets_of_model)
        return found

    def pages(self, model: type[Model], tickets: Collection[int]) -> dict[int, Link]:
        """Likewise for one model, which is `Ticket` or that of a subject."""
        if not self._site.is_registered(model):
            return {}
        admin, key = self._site.get_model_admin(model), "pk" if model is Ticket else "ticket_id"
        view = f"admin:{model._meta.app_label}_{model._meta.model_name}_change"
        return {
            getattr(row, key): Link(
                str(row), reverse(view, args=[quote(row.pk)], current_app=self._site.name)
            )
            for row in admin.get_queryset(self._request).filter(**{f"{key}__in": tickets})
            if admin.has_view_or_change_permission(self._request, row)
        }
