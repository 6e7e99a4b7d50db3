"""A draft's scenarios, and its type's checks with the draft in place of the active version."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict

from blocks.contract import split_queue
from codegen import CompileError, compile_workspace
from codegen.annex import read_annex
from handlers.simulation import ExploreJob, SimulationError, SurveyJob, run_apart
from handlers.simulation.scenarios import Scenario, Survey
from handlers.simulation.scenarios.model import Leg
from handlers.simulation.scenarios.survey import Acknowledgement
from handlers.simulation.scenarios.text import limits_in_words
from tickets.declaring import registry
from tickets.editor.checking import compile_for, in_words
from tickets.publishing import sources


def explored(queue: str, workspace: str) -> dict[str, Any]:
    compile_for(queue, workspace)
    found = run_apart(ExploreJob(workspace, registry.contract()))
    return asdict(found) | {
        "scenarios": [_shown(each) for each in found.scenarios],
        "calls": [asdict(each) | {"limits": limits_in_words(each)} for each in found.calls],
    }


def checks(queue: str, workspace: str) -> dict[str, Any]:
    found, status = _survey(queue, workspace), split_queue(queue)[1]

    def shown(leg: Leg) -> dict[str, Any]:
        """Only a pass of this handler has a path on this canvas."""
        own = None
        if leg.status == status and leg.scenario is not None:
            own = _shown(found.handlers[status].scenarios[leg.scenario])
        return {"status": leg.status, "words": leg.words, "scenario": own}

    findings = [asdict(f) | {"shown_by": list(map(shown, f.shown_by))} for f in found.findings]
    return {"findings": findings, "cuts": found.cuts}


def warnings(queue: str, workspace: str) -> Iterator[str]:
    """Those that nobody has acknowledged. Checks that cannot run do not stop a publish either."""
    try:
        found = _survey(queue, workspace)
    except CompileError as error:
        yield f"The checks did not run. {in_words(error.diagnostics[0])}"
    except SimulationError as error:
        yield f"The checks did not run. {error}"
    else:
        yield from (each.message for each in found.findings if not each.acknowledged)
        if found.cuts:
            yield "The checks could not follow every way, so they may have missed something."


def _survey(queue: str, workspace: str) -> Survey:
    compile_for(queue, workspace)
    type_name, contract = split_queue(queue)[0], registry.contract()
    texts, left_out = [workspace], []
    for other in sources.published(type_name).values():
        if other.queue == queue:
            continue
        # Another handler's errors would otherwise be told as if they were the draft's.
        try:
            compile_workspace(other.text, contract)
            read_annex(other.text, "acknowledged", Acknowledgement)
        except CompileError:
            status = split_queue(other.queue)[1]
            left_out.append(f"{status}: Its active version has errors, and is left out.")
        else:
            texts.append(other.text)
    found = run_apart(SurveyJob(type_name, texts, contract))
    found.cuts += left_out
    return found


def _shown(scenario: Scenario) -> dict[str, Any]:
    return asdict(scenario) | {"mishap": scenario.is_mishap}
