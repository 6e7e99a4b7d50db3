"""Where a ticket would be once a button had been pressed and its handlers had come to a wait.

`course` runs the action and the passes in a rehearsal, `wording` says what came of it, and `advice`
finds the buttons that a diagnosis recommends.
"""

from tickets.simulation.forecast.advice import Advice, advised, may_warn, objections, warnings
from tickets.simulation.forecast.asking import Forecast, Tally, forecast, tally
from tickets.simulation.forecast.course import CONTROLS, Press

__all__ = [
    "CONTROLS",
    "Advice",
    "Forecast",
    "Press",
    "Tally",
    "advised",
    "forecast",
    "may_warn",
    "objections",
    "tally",
    "warnings",
]
