"""Which version or draft a workspace was made from, and whether it has a later version's changes.

A file does not say where it came from, so each is told from how far apart the workspaces are.
"""

from collections import Counter
from collections.abc import Iterable
from heapq import nsmallest
from math import inf

from codegen import Compiled, CompileError, compile_workspace
from codegen.annex import annexed
from codegen.changes import changes
from codegen.diagnostics import refuse
from codegen.files import PythonFile
from tickets.declaring import registry
from tickets.models import Revision, Version
from tickets.publishing import revisions, unapplied, versions

CANDIDATES = 20
"""A file is compared with this many of the latest versions and drafts, and the active version."""
_MERGED = 3
"""A Python file has to be merged with a version for that, which is slow. So it gets fewer."""

Candidate = str | PythonFile


def applied(file: PythonFile, version: Version) -> Compiled:
    """What takes the version's place if the file is published. Raises `CompileError`."""
    try:
        return file.over(unapplied.without(version.workspace))
    except CompileError as error:
        raise refuse(f"It cannot be applied to {version}. {error}") from None


def over(base: str, candidate: Candidate) -> str:
    """The workspace that would take the place of `base`. A Python file keeps what it cannot say,
    so it is no further from a version for what an author has arranged or pinned there."""
    if isinstance(candidate, str):
        return candidate
    try:
        return candidate.over(base).text
    except CompileError:
        return candidate.compiled.text


def likeliest_base(workspace: Candidate, active: Version | None) -> Version | None:
    """The version that the workspace is most like. There is none if it is as like the active
    version as another, as when all three differ in the same field."""
    if active is None:
        return None
    best: Version | None = active
    least = _distance(active.workspace, workspace)
    if least == 0:
        return active
    every = Version.objects.filter(queue=active.queue_id).exclude(pk=active.pk).order_by("-number")
    others: Iterable[Version] = every[:CANDIDATES].iterator(chunk_size=5)
    if isinstance(file := workspace, PythonFile):
        others = nsmallest(_MERGED, others, key=lambda each: _lines_apart(each, file))
    for version in others:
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


def _lines_apart(version: Version, file: PythonFile) -> float:
    try:
        python = compile_workspace(version.workspace, registry.contract()).python
    except CompileError:
        return inf
    old, new = (Counter(each.split("\n")) for each in (python, file.compiled.python))
    return (old - new).total() + (new - old).total()


def _distance(old: str, candidate: Candidate) -> int:
    """How many blocks, pins and acknowledgements differ."""
    new = over(old, candidate)
    try:
        old, new = old and versions.present(old), versions.present(new)
        return len(changes(old, new)) + len((annexed(old) if old else set()) ^ annexed(new))
    except CompileError:  # A draft may be any JSON object.
        return len(old) + len(new)
