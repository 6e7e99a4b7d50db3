"""All that can be asked of `run_apart`. A job's `run` does the same work in this process."""

from msgspec import Struct

from blocks.contract import Contract
from handlers.scenarios import Exploration, Survey, explore, survey
from handlers.simulation.passes import Run, Simulated, simulate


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


AnyJob = SimulateJob | ExploreJob | SurveyJob
