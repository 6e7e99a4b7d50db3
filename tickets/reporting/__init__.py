"""What happened to a type's tickets in a period. docs/reports.md defines every figure.

A report is read from tickets and their history when it is asked for. Nothing is stored for it.
"""

from tickets.reporting.counting import Figures, figures, visible_types
from tickets.reporting.periods import Period

__all__ = ["Figures", "Period", "figures", "visible_types"]
