"""Running a handler with no backend: its answers come from a script or from a recording."""

from handlers.simulation.jobs import (
    CompareJob,
    ExamplesJob,
    ExploreJob,
    PinJob,
    SimulateJob,
    SurveyJob,
)
from handlers.simulation.ports import Recording, Script
from handlers.simulation.process import SimulationError, run_apart
from handlers.simulation.trials import Run, Simulated

__all__ = [
    "CompareJob",
    "ExamplesJob",
    "ExploreJob",
    "PinJob",
    "Recording",
    "Run",
    "Script",
    "SimulateJob",
    "Simulated",
    "SimulationError",
    "SurveyJob",
    "run_apart",
]
