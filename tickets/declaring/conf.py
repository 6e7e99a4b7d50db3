"""Numbers that operators set: a Django setting if there is one, else the environment.

The desk may set another value for a ticket type: `tickets.engine.settings` has the one in force.
"""

import os
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from blocks.contract import Setting
from blocks.renames import names_of

# A century in seconds, so that adding any setting to a date gives a date that can be stored.
LARGEST = 100 * 365 * 86400

LEASE_SECONDS = Setting("USHER_LEASE_SECONDS", 60, "How long a worker has for a batch.")
BATCH_SIZE = Setting("USHER_BATCH_SIZE", 200, "The most tickets in one claim.", "number")
LOCK_TIMEOUT = Setting("USHER_LOCK_TIMEOUT_SECONDS", 5, "How long a write waits for a row.")
ACTION_TIMEOUT = Setting(
    "USHER_ACTION_TIMEOUT_SECONDS", 10, "How long an action, or reading a context, may take."
)
INCIDENT_AFTER = Setting(
    "USHER_INCIDENT_AFTER", 3, "Errors or lost leases in a row that open an incident.", "number"
)
CIRCLE_MOVES = Setting(
    "USHER_CIRCLE_MOVES", 50, "Moves by handlers, with no wait, that make a circle.", "number"
)
FORECAST_SECONDS = Setting("USHER_FORECAST_SECONDS", 2, "How long a forecast may take.")
KEEP_HANDLERS = Setting(
    "USHER_KEEP_HANDLERS", 0, "With 1, migrate publishes no shipped handler.", "number"
)
SECOND_PERSON = Setting(
    "USHER_SECOND_PERSON", 0, "With 1, nobody may publish what they drew.", "number"
)
ENGINE_SETTINGS = (
    LEASE_SECONDS,
    BATCH_SIZE,
    LOCK_TIMEOUT,
    ACTION_TIMEOUT,
    INCIDENT_AFTER,
    CIRCLE_MOVES,
    FORECAST_SECONDS,
)


def value(setting: Setting) -> float:
    """A setting's deployed value. Raises `ImproperlyConfigured` if it is no number in range."""
    given, _, name = _given(setting)
    lowest = 0.001 if setting in ENGINE_SETTINGS else -LARGEST
    try:
        number = float(given)
        if not lowest <= number <= LARGEST:
            raise ValueError
    except (TypeError, ValueError):
        kind = "positive number" if lowest > 0 else "number"
        unit = " of seconds" if setting.type == "seconds" else ""
        raise ImproperlyConfigured(
            f"{name} must be a {kind}{unit}, such as {setting.default:g}, "
            f"and at most {LARGEST}. It is {given!r}."
        ) from None
    return int(number) if number.is_integer() else number


def source(setting: Setting) -> str:
    """Where a setting's deployed value comes from, in words."""
    return _given(setting)[1]


def variable(name: str) -> tuple[Any, str] | None:
    """What Django's settings or the environment give under this name, and which of them does."""
    if (given := getattr(settings, name, None)) is not None:
        return given, "Django's settings"
    if given := os.environ.get(name, "").strip():
        return given, "the environment"
    return None


def _given(setting: Setting) -> tuple[Any, str, str]:
    """A setting's value, where it comes from, and under which name. The newest name comes first."""
    for name in reversed(names_of(setting)):
        if found := variable(name):
            return found[0], found[1] if name == setting.name else f"{found[1]}, as {name}", name
    return setting.default, "the default", setting.name
