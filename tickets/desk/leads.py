"""Links from a diagnosis to the other tickets that explain it, for whoever may open them."""

from django.contrib.admin import AdminSite
from django.contrib.admin.utils import quote
from django.db.models import Model
from django.http import HttpRequest
from django.urls import reverse

from tickets.declaring import registry
from tickets.diagnosis import Diagnosis
from tickets.diagnosis.relatives import Lead
from tickets.models import Ticket


class Leads:
    def __init__(self, site: AdminSite, request: HttpRequest) -> None:
        self._site, self._request = site, request
        self._pages: dict[int, str] = {}

    def may_see(self, ticket: Ticket) -> bool:
        """Whether the user can open the ticket's own page, or else its subject's."""
        ticket_type = registry.find(ticket.type)
        page = self._page(Ticket, pk=ticket.pk)
        if not page and ticket_type and ticket_type.subjects is not None:
            page = self._page(ticket_type.subjects.model, ticket=ticket.pk)
        self._pages[ticket.pk] = page
        return bool(page)

    def links(self, diagnosis: Diagnosis) -> list[tuple[Lead, str]]:
        """For a diagnosis that was made with `may_see`, each lead with its page."""
        return [(lead, self._pages[lead.ticket]) for lead in diagnosis.leads]

    def _page(self, model: type[Model], **lookup: int) -> str:
        if not self._site.is_registered(model):
            return ""
        admin = self._site.get_model_admin(model)
        row = admin.get_queryset(self._request).filter(**lookup).first()
        if row is None or not admin.has_view_or_change_permission(self._request, row):
            return ""
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}_change"
        return reverse(name, args=[quote(row.pk)], current_app=self._site.name)
