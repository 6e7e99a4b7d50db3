"""All that can be asked of `run_apart`. A job's `run` does the same work in this process."""

from msgspec import Struct

from blocks.contract import Contract
from handlers.record import Acted, Called, Inputs
from handlers.simulation.replay.comparing import Case, Compared, compare
from handlers.simulation.replay.examples import Checked, PassExample, check_examples, of_pass
from handlers.simulation.scenarios import Exploration, Survey, explore, survey
from handlers.simulation.trials import Run, Simulated, simulate


class SimulateJob(Struct, tag=True):
    workspace: str
    contract: Contract
    runs: list[Run]

    def run(self) -> list[Simulated]:
        return simulate(self.workspace, self.contract, self.runs)


class ExploreJob(Struct, tag=True):
    workspace: str
    contract: Contract
    given: dict[str, str] = {}

    def run(self) -> Exploration:
        return explore(self.workspace, self.contract, self.given)


class SurveyJob(Struct, tag=True):
    type_name: str
    workspaces: list[str]
    contract: Contract

    def run(self) -> Survey:
        ticket_type = self.contract.type(self.type_name)
        assert ticket_type is not None
        return survey(ticket_type, self.workspaces, self.contract)


class CompareJob(Struct, tag=True):
    draft: str
    active: str | None
    contract: Contract
    cases: list[Case]

    def run(self) -> list[Compared]:
        return compare(self.draft, self.active, self.contract, self.cases)


class ExamplesJob(Struct, tag=True):
    workspace: str
    contract: Contract

    def run(self) -> list[Checked]:
        return check_examples(self.workspace, self.contract)


class PinJob(Struct, tag=True):
    workspace: str
    contract: Contract
    name: str
    inputs: Inputs
    steps: list[Acted | Called]

    def run(self) -> PassExample:
        return of_pass(self.workspace, self.contract, self.name, self.inputs, self.steps)


AnyJob = SimulateJob | ExploreJob | SurveyJob | CompareJob | ExamplesJob | PinJob
