"""What publishing a draft would change, as data. None of it stops a publish: see `service`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from django.utils import timezone
from msgspec.structs import replace

from codegen import Compiled, CompileError
from tickets import simulation
from tickets.diagnosis.queues import QueueState, queue_states
from tickets.models import Version


@dataclass(frozen=True)
class Review:
    dropped_examples: list[str]
    """The names of the active version's examples that the draft has changed or removed."""
    survey: simulation.Survey | CompileError | simulation.SimulationError
    """The checks of the ticket type with the draft in place, or why they did not run."""
    gained: list[str]
    """The capabilities that the draft needs, and the active version does not."""
    lost: list[str]
    queue: QueueState


def review(draft: Compiled, active: Version | None, together: Sequence[Compiled] = ()) -> Review:
    """Compare a handler with its queue's active version. The checks of its ticket type have the
    handlers that would be published `together` with it in place too."""
    assert draft.queue is not None
    before = set(active.capabilities if active else ())
    return Review(
        dropped_examples=_dropped_examples(draft, active),
        survey=_survey(draft, [each for each in together if each is not draft]),
        gained=sorted(draft.capabilities - before),
        lost=sorted(before - draft.capabilities),
        queue=queue_states(timezone.now())[draft.queue],
    )


def _dropped_examples(draft: Compiled, active: Version | None) -> list[str]:
    """A publisher should see a check that was taken away, as well as one that fails."""
    with suppress(CompileError):
        before = simulation.read_examples(active.workspace) if active else []
        kept = [replace(each, name="") for each in simulation.read_examples(draft.text)]
        return [each.name for each in before if replace(each, name="") not in kept]
    return []


def _survey(
    draft: Compiled, beside: list[Compiled]
) -> simulation.Survey | CompileError | simulation.SimulationError:
    try:
        return simulation.survey_with_draft(draft, *beside)
    except (CompileError, simulation.SimulationError) as error:
        return error
