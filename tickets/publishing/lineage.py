"""Which version or draft a workspace was made from, and whether it has a later version's changes.

A file does not say where it came from, so each is told from how far apart the workspaces are.
"""

from codegen import CompileError
from codegen.annex import annexed
from codegen.changes import changes
from codegen.files import PythonFile
from tickets.models import Revision, Version
from tickets.publishing import revisions, versions

CANDIDATES = 20
"""A file is compared with this many of the latest versions and drafts, and the active version."""


Candidate = str | PythonFile


def over(base: str, candidate: Candidate) -> str:
    """The workspace that would take the place of `base`. A Python file keeps what it cannot say,
    so it is no further from a version for what an author has arranged or pinned there."""
    return candidate if isinstance(candidate, str) else candidate.over(base).text


def likeliest_base(workspace: Candidate, active: Version | None) -> Version | None:
    """The version that the workspace is most like. There is none if it is as like the active
    version as another, as when all three differ in the same field."""
    if active is None:
        return None
    best: Version | None = active
    least = _distance(active.workspace, workspace)
    others = Version.objects.filter(queue=active.queue_id).exclude(pk=active.pk)
    for version in others.order_by("-number")[:CANDIDATES].iterator(chunk_size=5):
        distance = _distance(version.workspace, workspace)
        if distance < least:
            best, least = version, distance
        elif (
            distance == least and best == active and _distance(version.workspace, active.workspace)
        ):
            best = None
    return best


def likeliest_draft(queue: str, workspace: str, version: Version | None) -> Revision | None:
    """The revision that the workspace is most like, if it is more like that than like `version`."""
    best, least = None, _distance(version.workspace if version else "", workspace)
    drafted = revisions.of(queue).filter(passing=False).exclude(workspace="")
    for revision in drafted[:CANDIDATES].iterator(chunk_size=5):
        if (distance := _distance(revision.workspace, workspace)) < least:
            best, least = revision, distance
    return best


def undoes(workspace: Candidate, base: Version, active: Version) -> bool:
    """Whether the workspace lacks any of the changes that lead from `base` to `active`. If it has
    them all, the way to it from `base` is no longer for leading through `active`."""
    through = _distance(base.workspace, active.workspace) + _distance(active.workspace, workspace)
    return _distance(base.workspace, workspace) < through


def _distance(old: str, candidate: Candidate) -> int:
    """How many blocks, pins and acknowledgements differ."""
    new = over(old, candidate)
    try:
        old, new = old and versions.present(old), versions.present(new)
        return len(changes(old, new)) + len((annexed(old) if old else set()) ^ annexed(new))
    except CompileError:  # A draft may be any JSON object.
        return len(old) + len(new)
