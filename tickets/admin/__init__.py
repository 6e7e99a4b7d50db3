"""The support desk. It works in the stock admin, and takes on unfold's look where that is
installed. Register a subject's model with a subclass of `SubjectAdmin` to give it a desk."""

from tickets.admin import editor, keys, pages  # noqa: F401 (importing registers them)
from tickets.admin.desk import SubjectAdmin
from tickets.builtin.deliveries import admin as deliveries  # noqa: F401
from tickets.builtin.schedules import admin as schedules  # noqa: F401

__all__ = ["SubjectAdmin"]
