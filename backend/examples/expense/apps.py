from django.apps import AppConfig

_LOOK = ["expense.view_claim"]


class ExpenseConfig(AppConfig):
    name = "backend.examples.expense"
    default_auto_field = "django.db.models.BigAutoField"

    usher_groups = {
        "Employees": ["expense.add_claim"],
        "Managers": ["expense.approve_claim"],
        "Directors": ["expense.approve_claim", "tickets.assign_task"],
        "Finance": ["expense.countersign_claim"],
        "Support": _LOOK,
        "Operator": _LOOK,
    }
