"""`usher demo expense`: each ending, with the people involved acting through the API."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from backend.dev.client import Json, Seen
from backend.dev.demos.story import Demo, Stage, Story
from backend.examples.accounts.mail_server import MailServer
from backend.examples.expense.bank import Bank

DAY_SECONDS = 1
SPENT_ON = datetime.now(UTC).date().isoformat()
MAIL = MailServer()
MAIL.quiet = True

Office = Stage[Bank]


def file(stage: Office, purpose: str, euros: str, category: str, by: str = "claimant") -> int:
    details = {"purpose": purpose, "category": category, "spent_on": SPENT_ON}
    amount = {"amount": euros, "currency": "EUR"}
    return stage.api.create("expense", claimant=f"demo-{by}", amount=amount, **details)


def listed(stage: Office, person: str, ticket: int) -> Json | None:
    return next(
        (each for each in stage.people[person].results("tasks/") if each["id"] == ticket), None
    )


def do(stage: Office, person: str, ticket: int, action: str, **arguments: Any) -> int:
    """Wait until the task is in the person's inbox, claim it if need be, and act."""
    task = stage.wait_for(f"a task for the {person}", lambda: listed(stage, person, ticket))
    api = stage.people[person]
    if not task["is_mine"]:
        api.request("POST", f"tickets/{ticket}/claim/", {})
        stage.say(f"The {person} claims the task, which is offered to {task['groups'][0]}.")
    api.request("POST", f"tasks/{ticket}/actions/{action}/", {"arguments": arguments})
    return ticket


def wait_for_mail(stage: Office, person: str, heading: str) -> None:
    def find() -> str | None:
        theirs = (each for each in MAIL.mails if each.to.startswith(f"demo-{person}@"))
        return next((each.subject for each in theirs if each.subject.startswith(heading)), None)

    stage.say(f"Mail to the {person}: {stage.wait_for(f'a mail to the {person}', find)}")


def sent_back_then_countersigned(stage: Office) -> int:
    ticket = file(stage, "Trade fair", "640.00", "travel")
    do(stage, "manager", ticket, "send-back", reason="Please add the hotel.")
    wait_for_mail(stage, "claimant", "Sent back: Trade fair")
    details = {"spent_on": SPENT_ON, "category": "travel"}
    do(stage, "claimant", ticket, "resubmit", purpose="Trade fair", amount="1480.00", **details)
    do(stage, "manager", ticket, "approve")
    stage.wait_for_status(ticket, "WITH_FINANCE")
    stage.wait_for("the manager to lose the task", lambda: not listed(stage, "manager", ticket))
    stage.say("The manager is in Finance too, but has approved it, and so is not offered it.")
    return do(stage, "accountant", ticket, "countersign", cost_centre="4100")


def manager_is_away(stage: Office) -> int:
    ticket = file(stage, "Monitor", "320.00", "equipment")
    wait_for_mail(stage, "manager", "Reminder: Monitor")
    wait_for_mail(stage, "director", "Escalated: Monitor")
    return do(stage, "director", ticket, "approve")


def rejected(stage: Office) -> int:
    ticket = file(stage, "Espresso machine", "450.00", "equipment")
    do(stage, "manager", ticket, "reject", reason="The kitchen has one.")
    wait_for_mail(stage, "claimant", "Rejected: Espresso machine")
    return ticket


def refused(stage: Office) -> int:
    ticket = file(stage, "Team dinner", "1900.00", "meals", by="accountant")
    do(stage, "director", ticket, "approve")
    return do(stage, "manager", ticket, "refuse", reason="The company's card paid for it.")


def withdrawn(stage: Office) -> int:
    ticket = file(stage, "Train ticket", "89.00", "travel")
    do(stage, "manager", ticket, "send-back", reason="Did you claim this last month?")
    return do(stage, "claimant", ticket, "withdraw")


def bank_fails(stage: Office) -> int:
    bank, before = stage.stand_in, len(stage.stand_in.payments)
    bank.loses_answers = True
    ticket = file(stage, "Parking", "8.00", "travel")
    stage.wait_for_status(ticket, "FAILED")
    bank.loses_answers = False
    stage.people["supporter"].request("POST", f"tickets/{ticket}/actions/take-on/", {})
    stage.wait_for_status(ticket, "PAID")
    stage.wait_for("exactly one payment", lambda: len(bank.payments) == before + 1)
    stage.say("The bank has made one payment.")
    return ticket


def went(statuses: str) -> Callable[[Seen], bool]:
    return lambda seen: seen.statuses == ["SUBMITTED", *statuses.split()]


def add_samples(stage: Office) -> None:
    file(stage, "Taxi to the station", "18.50", "travel")
    file(stage, "Monitor", "320.00", "equipment")
    file(stage, "Trade fair", "1480.00", "travel")
    file(stage, "Lunch with the auditors", "96.00", "meals", by="accountant")


DEMO = Demo(
    introduction=(
        "People file expense claims, and others decide on them through the API for tasks.\n"
        f"Here the office never closes, and in the last story a working day lasts {DAY_SECONDS} s."
    ),
    variables={
        "EXPENSE_NEVER_CLOSED": "true",
        "EXPENSE_PAY_RETRY_SECONDS": "0.2",
        "INTERVAL_TIME_BD_REQ": "3600",
    },
    stories=(
        Story(
            "A small claim",
            lambda stage: file(stage, "Taxi", "18.50", "travel"),
            "approved by rule, and paid",
            went("APPROVED PAYING PAID"),
        ),
        Story(
            "A claim that is sent back, and comes back large",
            sent_back_then_countersigned,
            "approved, countersigned by someone else, and paid",
            went("WITH_MANAGER SENT_BACK SUBMITTED WITH_MANAGER APPROVED WITH_FINANCE PAYING PAID"),
        ),
        Story("The manager says no", rejected, "rejected", went("WITH_MANAGER REJECTING REJECTED")),
        Story(
            "A large claim of the accountant, who has no manager",
            refused,
            "a director approves, and a colleague in finance refuses",
            went("WITH_MANAGER APPROVED WITH_FINANCE REJECTING REJECTED"),
        ),
        Story(
            "The claimant thinks again",
            withdrawn,
            "sent back, and withdrawn",
            went("WITH_MANAGER SENT_BACK WITHDRAWN"),
        ),
        Story(
            "The bank pays, but its answers are lost",
            bank_fails,
            "it fails, support takes it on, and it is paid once",
            went("APPROVED PAYING FAILED PAYING PAID"),
        ),
        Story(
            "The manager is away",
            manager_is_away,
            "a reminder after two working days, and a director approves after four",
            went("WITH_MANAGER APPROVED PAYING PAID"),
            variables={
                "EXPENSE_REMIND_DAYS": str(2 * DAY_SECONDS / 86_400),
                "EXPENSE_ESCALATE_DAYS": str(4 * DAY_SECONDS / 86_400),
            },
        ),
    ),
    stand_in=Bank,
    borrowed=(MAIL,),
    samples=add_samples,
)
