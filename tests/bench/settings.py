"""The product's own settings, with the benchmark's ticket type."""

from backend import settings
from backend.settings import *  # noqa: F403

INSTALLED_APPS = [*settings.INSTALLED_APPS, "tests.bench"]
