from pathlib import Path

from django.apps import AppConfig

import blocks
import handlers


def _orders(*codenames: str) -> list[str]:
    return [f"orders.{codename}" for codename in codenames]


_LOOK = _orders("view_order", "view_service", "view_provider")


class OrdersConfig(AppConfig):
    name = "backend.orders"
    default_auto_field = "django.db.models.BigAutoField"

    usher_workspaces = Path(blocks.__file__).with_name("workspaces")
    usher_generated = Path(handlers.__file__).with_name("generated")
    usher_groups = {
        "Support": _LOOK
        + _orders("hold_order", "cancel_order", "release_provider", "write_off_order"),
        "Operator": _LOOK,
        "Application": _LOOK
        + _orders("add_service", "change_service", "add_provider", "change_provider")
        + _orders("add_order", "change_order", "hold_order", "cancel_order", "pay_order")
        + _orders("act_for_provider"),
    }

    def ready(self) -> None:
        # Importing them declares the actions and connects the receivers.
        from backend.orders import actions, explanations, services, wakes  # noqa: F401
