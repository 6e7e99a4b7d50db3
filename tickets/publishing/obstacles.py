"""What can stop a publish. `service` finds them.

| Obstacle            | Stops                                                  |
|---------------------|--------------------------------------------------------|
| `HasErrors`         | every publish, and a rollback                          |
| `HasMistakes`       | a publish of a draft, directly or through a request    |
| `HasUnapplied`      | every publish but `migrate`, which leaves the text out |
| `NotAHandler`       | every publish                                          |
| `BrokenExample`     | a publish from the editor or the command               |
| `ExamplesUnchecked` | a publish from the editor or the command               |
| `SameQueue`         | a publish of several workspaces at once                |
| `Replaced`          | a publish or a rollback that names the version it saw  |
| `DraftChanged`      | a publish that names the draft's revision that it saw  |
| `NeedsSecondPerson` | a publish from the editor or the command, if required  |

Nothing else does. Warnings, the checks of the ticket type, and keys that lack a capability are
only shown, by `review`. Permissions are for the caller to check.
"""

from dataclasses import dataclass
from pathlib import Path

from codegen import CompileError
from tickets import simulation
from tickets.errors import Forbidden, Stale, TicketError
from tickets.models import Draft, Version
from tickets.publishing import drafts


@dataclass(frozen=True)
class HasErrors:
    """The file cannot be read, or the workspace does not compile."""

    error: CompileError


@dataclass(frozen=True)
class HasMistakes(HasErrors):
    """The workspace compiles, but has mistakes such as an empty socket. `error` lists them."""


@dataclass(frozen=True)
class HasUnapplied(HasErrors):
    """The workspace carries Python that was typed in the editor, and that its blocks lack."""


@dataclass(frozen=True)
class NotAHandler:
    """The workspace is a plain program, so it has no queue."""


@dataclass(frozen=True)
class BrokenExample:
    """The blocks no longer do what a pinned example expects, or several that break alike."""

    complaint: str


@dataclass(frozen=True)
class ExamplesUnchecked:
    """The pinned examples cannot be read, or running them gave no result."""

    error: CompileError | simulation.SimulationError


@dataclass(frozen=True)
class SameQueue:
    """An earlier submission of the same publish handles this queue too."""

    other: str | Path


@dataclass(frozen=True)
class Replaced:
    """Another version has become active since the person looked."""

    active: Version | None


@dataclass(frozen=True)
class DraftChanged:
    """Someone has edited or discarded the draft since the person looked."""

    draft: Draft


@dataclass(frozen=True)
class NeedsSecondPerson:
    """The publisher drew some of it, or nobody else is known to have drawn it."""


Obstacle = (
    HasErrors
    | NotAHandler
    | BrokenExample
    | ExamplesUnchecked
    | SameQueue
    | Replaced
    | DraftChanged
    | NeedsSecondPerson
)


def as_error(obstacle: Obstacle, reader: str = "") -> Exception:
    """An obstacle as an exception with a plain message, for a caller with no words of its own."""
    match obstacle:
        case HasErrors(error):
            return error
        case ExamplesUnchecked(failure):
            return failure
        case NotAHandler():
            return TicketError("not_a_handler", "This workspace has no handler block, so no queue.")
        case BrokenExample(complaint):
            return TicketError("broken_example", complaint)
        case SameQueue():
            return TicketError("same_queue", "Another of the workspaces handles this queue too.")
        case Replaced(None):
            return Stale("replaced", "The handler was withdrawn meanwhile. Look at it again first.")
        case Replaced(active):
            return Stale("replaced", f"{active} became active meanwhile. Look at it again first.")
        case DraftChanged(draft):
            what = f"The draft of {draft.queue_id} is not as you saw it."
            return Stale("draft_changed", f"{what} {drafts.last_change(draft, reader)}")
        case NeedsSecondPerson():
            why = "This installation requires a second person: whoever drew it cannot publish it."
            return Forbidden("second_person", why)
