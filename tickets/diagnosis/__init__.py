"""Why a ticket is where it is: a code that SQL can filter by, and the same in plain words."""

from tickets.diagnosis.answer import Diagnosis, diagnose
from tickets.diagnosis.codes import LABELS, Codes

__all__ = ["LABELS", "Codes", "Diagnosis", "diagnose"]
