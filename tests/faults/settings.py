"""The settings of the suite's web processes: the product's own, and a witness."""

from backend import settings
from backend.settings import *  # noqa: F403

MIDDLEWARE = ["tests.faults.witness.middleware", *settings.MIDDLEWARE]
