"""What a handler would do, found with no backend and no outside call.

The one way in is `simulate(job)`. Each kind of job in `jobs` asks one question, and leads to the
code that answers it:

- `trials`: one pass, on given inputs and answers.
- `scenarios`: every way that a pass can go, and the faults of a whole ticket type.
- `replay`: what a handler decides on known inputs: alone, or beside another version or its pins.

A forecast's passes need real answers as they go, so they are no job: see `live_runner`.

The other names here are the data that jobs take and give.
"""

from handlers.simulation.carrying import Carried, carried_by
from handlers.simulation.jobs import (
    CompareJob,
    ExamplesJob,
    ExploreJob,
    PinJob,
    PreviewJob,
    SurveyJob,
    TrialJob,
)
from handlers.simulation.live import Halted, LiveRunner, Unloadable, live_runner
from handlers.simulation.offers import offers_for_action, offers_for_call
from handlers.simulation.ports import Recording, Script
from handlers.simulation.process import SimulationError, simulate
from handlers.simulation.replay.comparing import Case, Change, Verdict
from handlers.simulation.replay.coverage import ChangedBlock, Versions
from handlers.simulation.replay.following import MAX_PASSES, MAX_STEPS, Ahead, Cut, Leads
from handlers.simulation.replay.pins import (
    Example,
    ExampleName,
    ExampleResult,
    PassExample,
    complaints,
    read_examples,
    with_example,
)
from handlers.simulation.scenarios import text as wording
from handlers.simulation.scenarios.loops import endless_blocks
from handlers.simulation.scenarios.model import EndingGroup, Exploration, Leg, Scenario, Survey
from handlers.simulation.scenarios.paths import Path, Paths
from handlers.simulation.scenarios.survey import read_acknowledgements
from handlers.simulation.trials import Shown, Tried

__all__ = [
    "MAX_PASSES",
    "MAX_STEPS",
    "Ahead",
    "Carried",
    "Case",
    "Change",
    "ChangedBlock",
    "CompareJob",
    "Cut",
    "EndingGroup",
    "Example",
    "ExampleName",
    "ExampleResult",
    "ExamplesJob",
    "Exploration",
    "ExploreJob",
    "Halted",
    "Leads",
    "Leg",
    "LiveRunner",
    "PassExample",
    "Path",
    "Paths",
    "PinJob",
    "PreviewJob",
    "Recording",
    "Scenario",
    "Script",
    "Shown",
    "SimulationError",
    "Survey",
    "SurveyJob",
    "TrialJob",
    "Tried",
    "Unloadable",
    "Verdict",
    "Versions",
    "carried_by",
    "complaints",
    "endless_blocks",
    "live_runner",
    "offers_for_action",
    "offers_for_call",
    "read_acknowledgements",
    "read_examples",
    "simulate",
    "with_example",
    "wording",
]
