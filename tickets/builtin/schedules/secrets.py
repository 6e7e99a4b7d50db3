"""Keeping a schedule's secret inputs from whoever looks at it or edits it."""

from typing import Any

from handlers.runtime.secrets import HIDDEN
from tickets.declaring import registry
from tickets.models import Schedule


def present_inputs(row: Schedule) -> dict[str, Any]:
    return registry.names(row.child).values("child", row.child, row.inputs)


def shown_inputs(row: Schedule) -> dict[str, Any]:
    """A schedule's inputs with `HIDDEN` for each secret. An input that no installed type declares
    is hidden too, since nothing says that it is no secret."""
    child = registry.find(row.child)
    plain = {field.name for field in child.inputs if not field.secret} if child else set()
    return {name: value if name in plain else HIDDEN for name, value in present_inputs(row).items()}


def with_kept_secrets(edited: dict[str, Any], stored: Schedule) -> dict[str, Any]:
    """Edited inputs, with the stored value wherever one was left hidden."""
    kept = {
        name: value for name, value in present_inputs(stored).items() if edited.get(name) == HIDDEN
    }
    return edited | kept
