"""What a handler would do in this installation. Nothing here commits, or makes an outside call.

The editor, the commands and publishing all ask through the names below. This package adds what the
database knows, such as recorded passes and active versions, and `handlers.simulation` does the
running: in a process of its own, unless a command says `apart=False`.

A function takes a handler that is compiled already, and may raise `CompileError` or
`SimulationError`.
"""

from handlers.simulation import (
    Carried,
    ExampleName,
    ExampleResult,
    Leg,
    Scenario,
    Script,
    SimulationError,
    Survey,
    complaints,
    read_examples,
    with_example,
    wording,
)
from tickets.simulation import forecast, page, replay, samples
from tickets.simulation.examples import check_examples, example_of_pass, example_of_trial
from tickets.simulation.previews import Outlook, Preview
from tickets.simulation.scenarios import explore, mistakes, survey, survey_with_draft
from tickets.simulation.trials import drawn_path, try_out

__all__ = [
    "Carried",
    "ExampleName",
    "ExampleResult",
    "Leg",
    "Outlook",
    "Preview",
    "Scenario",
    "Script",
    "SimulationError",
    "Survey",
    "check_examples",
    "complaints",
    "drawn_path",
    "example_of_pass",
    "example_of_trial",
    "explore",
    "forecast",
    "mistakes",
    "page",
    "read_examples",
    "replay",
    "samples",
    "survey",
    "survey_with_draft",
    "try_out",
    "with_example",
    "wording",
]
