"""The settings of the suite's web processes: the product's own, payments, and a witness."""

from backend import settings
from backend.settings import *  # noqa: F403

INSTALLED_APPS = [*settings.INSTALLED_APPS, "tests.faults"]
MIDDLEWARE = ["tests.faults.witness.middleware", *settings.MIDDLEWARE]
