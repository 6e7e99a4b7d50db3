"""The questions that `simulate` answers. A job is data, so it can be sent to another process."""

from msgspec import Struct

from blocks.contract import TicketType
from codegen import Compiled
from handlers.record import Acted, Called, Inputs
from handlers.simulation.ports import Recording, Script
from handlers.simulation.replay.comparing import Case, Compared, compare
from handlers.simulation.replay.examples import check_examples, of_pass
from handlers.simulation.replay.following import Leads
from handlers.simulation.replay.pins import ExampleResult, PassExample
from handlers.simulation.replay.previews import Previewed, preview
from handlers.simulation.scenarios.model import Exploration, Survey
from handlers.simulation.scenarios.search import explore
from handlers.simulation.scenarios.survey import survey
from handlers.simulation.trials import Tried, try_pass


class TrialJob(Struct, tag=True):
    """What would one pass do, on these inputs and with these answers?"""

    handler: Compiled
    inputs: Inputs
    answers: Script | Recording

    def run(self) -> Tried:
        return try_pass(self.handler, self.inputs, self.answers)


class ExploreJob(Struct, tag=True):
    """In which ways can a pass of this handler go?"""

    handler: Compiled

    def run(self) -> Exploration:
        return explore(self.handler)


class SurveyJob(Struct, tag=True):
    """Where can these handlers, one for each status, take a ticket, and what are their faults?"""

    ticket_type: TicketType
    handlers: list[Compiled]

    def run(self) -> Survey:
        return survey(self.ticket_type, self.handlers)


class CompareJob(Struct, tag=True):
    """Which of these cases would the draft decide differently from the active version?"""

    draft: Compiled
    active: Compiled | None
    cases: list[Case]
    leads: Leads = {}

    def run(self) -> list[Compared]:
        return compare(self.draft, self.active, self.cases, self.leads)


class PreviewJob(Struct, tag=True):
    """What would a pass decide on each of these inputs, if its actions succeeded?"""

    handler: Compiled
    inputs: list[Inputs]

    def run(self) -> list[Previewed]:
        return preview(self.handler, self.inputs)


class ExamplesJob(Struct, tag=True):
    """Do the examples that are pinned in this handler's workspace still hold?"""

    handler: Compiled

    def run(self) -> list[ExampleResult]:
        return check_examples(self.handler)


class PinJob(Struct, tag=True):
    """What does this handler decide on a recorded pass? The answer is an example to pin."""

    handler: Compiled
    name: str
    inputs: Inputs
    steps: list[Acted | Called]

    def run(self) -> PassExample:
        return of_pass(self.handler, self.name, self.inputs, self.steps)


AnyJob = TrialJob | ExploreJob | SurveyJob | CompareJob | PreviewJob | ExamplesJob | PinJob
