"""The users of `usher dev --examples` and of the demo."""

from collections.abc import Mapping

from django.contrib.auth.models import User

from backend.examples.expense.models import Employee

GROUPS = {
    "claimant": ["Employees"],
    # In Finance too, to show that whoever approves a claim cannot also countersign it.
    "manager": ["Employees", "Managers", "Finance"],
    "director": ["Employees", "Directors"],
    "accountant": ["Employees", "Finance"],
    "supporter": ["Support"],
}
MANAGERS = {"claimant": "manager", "manager": "director"}


def introduce(users: Mapping[str, User]) -> None:
    for name, manager in MANAGERS.items():
        Employee.objects.get_or_create(user=users[name], defaults={"manager": users[manager]})
    # Support works on the desk. Nobody else needs more than the inbox.
    users["supporter"].is_staff = True
    users["supporter"].save(update_fields=["is_staff"])
