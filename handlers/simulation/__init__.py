"""Running a handler with no backend: its answers come from a script or from a recording."""

from handlers.simulation.jobs import Job, Run, Simulated, simulate
from handlers.simulation.ports import Recording, Script
from handlers.simulation.process import SimulationError, simulate_apart

__all__ = [
    "Job",
    "Recording",
    "Run",
    "Script",
    "Simulated",
    "SimulationError",
    "simulate",
    "simulate_apart",
]
