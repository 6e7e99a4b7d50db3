"""The claimant's page. Everything after filing happens in Usher's inbox."""

from uuid import NAMESPACE_OID, uuid4, uuid5

from django.contrib.auth.decorators import login_required, permission_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from backend.examples.expense.forms import ClaimForm
from backend.examples.expense.models import Claim
from backend.examples.expense.ticket_types import expense
from tickets import TicketError
from tickets.engine import create


@login_required
@permission_required("expense.add_claim", raise_exception=True)
def claims(request: HttpRequest) -> HttpResponse:
    form = ClaimForm(request.POST or None)
    if form.is_valid():
        form.instance.claimant = request.user
        # The page's mark and what it says are the ticket's key, so a double submit files once.
        said = repr((request.user.pk, request.POST.get("mark"), form.cleaned_data))
        try:
            create(expense, form.instance, by=request.user, key=str(uuid5(NAMESPACE_OID, said)))
        except TicketError as error:
            if error.code != "duplicate_key":
                raise
        return redirect(request.path)
    own = Claim.objects.filter(claimant=request.user.pk).select_related("ticket").order_by("-pk")
    latest = [(each, each.ticket.status.replace("_", " ").capitalize()) for each in own[:20]]
    page = {"title": "Claim an expense", "form": form, "mark": uuid4(), "latest": latest}
    return render(request, "expense/claims.html", page)
