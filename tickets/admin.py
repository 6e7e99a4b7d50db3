"""Django imports this module, which registers the pages of `tickets.desk` with the admin.

Register a subject's model with a subclass of `SubjectAdmin` to give it a desk.
"""

from tickets.desk import deliveries, editor, incidents, keys, pages, reports, schedules, settings  # noqa: F401
from tickets.desk.checked import CheckedAdmin
from tickets.desk.downloads import CsvAdmin
from tickets.desk.tickets import SubjectAdmin

__all__ = ["CheckedAdmin", "CsvAdmin", "SubjectAdmin"]
