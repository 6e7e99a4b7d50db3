import os
from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from backend.examples.expense.forms import ClaimForm
from backend.examples.expense.models import CATEGORIES, COST_CENTRES, Claim
from tickets import (
    Calendar,
    Call,
    Field,
    Http,
    Message,
    Operation,
    Setting,
    Status,
    TicketType,
    rules,
)

OFFICE = Calendar(
    "office",
    zone="Europe/London",
    hours={"Mon-Fri": "09:00-17:00"},
    country="GB",
    subdivision="ENG",
)
if os.environ.get("EXPENSE_NEVER_CLOSED"):  # For the demo, which cannot wait for Monday.
    OFFICE = Calendar("office", zone="UTC", hours={"Mon-Sun": "00:00-24:00"})

DETAILS = (
    Field("purpose"),
    Field("amount", "money", currency="EUR"),
    Field("spent_on", format="date"),
    Field("category", choices=CATEGORIES),
)
TOTAL = Field("total", "money", "The amount, to pay.")
CLAIMANT = Field("claimant", help="The claimant's username.")
WHY = [Field("reason", help="The claimant will read this.", format="long")]

expense = TicketType(
    "expense",
    statuses=[
        Status("SUBMITTED", "It is routed by its amount.", handled=True),
        Status("WITH_MANAGER", "It waits for the claimant's manager.", handled=True),
        Status("APPROVED", "It is paid next, unless it must be countersigned.", handled=True),
        Status("WITH_FINANCE", "It waits for a second signature.", handled=True),
        Status("SENT_BACK", "It waits for the claimant to change or withdraw it.", handled=True),
        Status("REJECTING", "The claimant is told why it will not be paid.", handled=True),
        Status("PAYING", "The bank is asked to pay it.", handled=True),
        Status("PAID", "The bank has paid it.", final=True),
        Status("REJECTED", "It will not be paid.", final=True),
        Status("WITHDRAWN", "The claimant has taken it back.", final=True),
        Status("FAILED", "Paying failed. Once the cause is mended, press “Take on”.", resting=True),
    ],
    subjects=Claim.objects.select_related("claimant__employee__manager"),
    forecast=True,
    inputs=[CLAIMANT, *DETAILS],
    context=[
        Field("euros", "number", "The amount, to compare with a setting."),
        TOTAL,
        CLAIMANT,
        Field("manager", help="The username of the claimant's manager, or empty."),
        Field("email", help="The claimant's address. It is empty if they are deactivated."),
        Field("title", help="Its purpose and amount, on one line."),
        Field("remark", help="Why it was sent back or rejected."),
    ],
    messages=[Message("tell", "mail", (Field("to"), Field("subject"), Field("body")), kind="mail")],
    calendars=[OFFICE],
    settings=[
        Setting("EXPENSE_SMALL_EUROS", 50, "Up to here a claim is approved by rule.", "number"),
        Setting("EXPENSE_LARGE_EUROS", 1000, "Above this it is countersigned.", "number"),
        Setting("EXPENSE_REMIND_DAYS", 2, "Working days until a task is due.", "number"),
        Setting("EXPENSE_ESCALATE_DAYS", 4, "Working days until the directors get it.", "number"),
        Setting("EXPENSE_PAY_RETRY_SECONDS", 60, "Before each of 2 retries of a payment."),
    ],
    operations=[
        Operation(
            "pay",
            Http("bank", "POST", "/v1/payments"),
            arguments=(CLAIMANT, TOTAL),
            retries=("EXPENSE_PAY_RETRY_SECONDS",) * 2,
            key="ticket",
            help="Have the bank pay the claimant.",
        )
    ],
)


@expense.creator
def file_claim(inputs: Mapping[str, Any], parent: object) -> Claim:
    """For an application that files claims on behalf of its users."""
    claimant = User.objects.filter(username=inputs["claimant"], is_active=True).first()
    if claimant is None:
        raise ValidationError({"claimant": "No active user has this username."})
    return Claim(**{**inputs, "claimant": claimant, "amount": inputs["amount"].amount})


@expense.context
def context(claim: Claim) -> dict[str, Any]:
    employee = getattr(claim.claimant, "employee", None)
    return {
        "euros": float(claim.amount),
        "total": claim.total,
        "claimant": claim.claimant.get_username(),
        "manager": employee.manager.get_username() if employee else "",
        "email": claim.claimant.email if claim.claimant.is_active else "",
        "title": " ".join(str(claim).split()),
        "remark": claim.remark,
    }


# What people do. None of it has a capability, so no handler can do it for them.

SHOWN = ["claimant", "purpose", "amount", "spent_on", "category"]
SEARCHED = ["purpose", "claimant__username"]
expense.task("WITH_MANAGER", shows=SHOWN, search=SEARCHED)
expense.task("WITH_FINANCE", shows=SHOWN, search=SEARCHED, offer="Finance")
expense.task(
    "SENT_BACK",
    # Without `close`, or it would wait for Support too, and never be seen to be stuck.
    actions=["resubmit", "withdraw"],
    shows=["remark"],
    search=SEARCHED,
    assign=lambda claim: claim.claimant,
)

OWN = rules.Person("claimant")
BY_MANAGER: dict[str, Any] = {
    "source": "WITH_MANAGER",
    "permission": "expense.approve_claim",
    "only": rules.Offered() & ~OWN,
}
BY_FINANCE: dict[str, Any] = {
    "source": "WITH_FINANCE",
    "permission": "expense.countersign_claim",
    "only": rules.Assignee() & ~OWN & ~rules.Made("approve"),
}
BY_CLAIMANT: dict[str, Any] = {
    "source": "SENT_BACK",
    "permission": "expense.add_claim",
    "only": OWN,
}

expense.move("approve", target="APPROVED", help="The claim is in order.", **BY_MANAGER)


@expense.action(
    "countersign",
    target="PAYING",
    arguments=[Field("cost_centre", help="The budget that bears it.", choices=COST_CENTRES)],
    **BY_FINANCE,
)
def countersign(claim: Claim, call: Call) -> None:
    """Release the claim for payment."""
    claim.cost_centre = call.arguments["cost_centre"]


@expense.action(
    "close",
    source="SENT_BACK",
    target="REJECTING",
    arguments=WHY,
    permission="tickets.cancel_ticket",
)
@expense.action("refuse", target="REJECTING", arguments=WHY, **BY_FINANCE)
@expense.action("return-to-claimant", target="SENT_BACK", arguments=WHY, **BY_FINANCE)
@expense.action("reject", target="REJECTING", arguments=WHY, **BY_MANAGER)
@expense.action("send-back", target="SENT_BACK", arguments=WHY, **BY_MANAGER)
def object_to(claim: Claim, call: Call) -> None:
    """Tell the claimant why the claim cannot be paid as it is."""
    claim.remark = call.arguments["reason"]


@expense.action("resubmit", target="SUBMITTED", arguments=DETAILS, form=ClaimForm, **BY_CLAIMANT)
def resubmit(claim: Claim, call: Call) -> None:
    """Change the claim. It starts afresh, so no earlier approval counts."""
    given = call.arguments
    claim.purpose, claim.amount = given["purpose"], given["amount"].amount
    claim.spent_on, claim.category, claim.remark = given["spent_on"], given["category"], ""


expense.move(
    "withdraw", target="WITHDRAWN", outcome="withdrawn", help="Take the claim back.", **BY_CLAIMANT
)
expense.reopen(
    "take-on",
    source="FAILED",
    permission="tickets.settle_call",
    help="Ask the bank again, with the same key.",
)

# What handlers do.


def _move(name: str, source: str, target: str, help: str, **options: Any) -> None:
    expense.move(
        name, source=source, target=target, help=help, capability="expense.handle", **options
    )


_move("approve-by-rule", "SUBMITTED", "APPROVED", "It is small.")
_move("ask-manager", "SUBMITTED", "WITH_MANAGER", "It needs a person's approval.")
_move("ask-finance", "APPROVED", "WITH_FINANCE", "It is large.")
_move("start-paying", "APPROVED", "PAYING", "It needs no second signature.")
_move("mark-rejected", "REJECTING", "REJECTED", "Any mail is on its way.", outcome="rejected")
_move("mark-paid", "PAYING", "PAID", "The bank has paid it.", outcome="paid")
_move(
    "mark-failed",
    "PAYING",
    "FAILED",
    "The call failed after its retries.",
    outcome="failed",
    arguments=[Field("error")],
)
