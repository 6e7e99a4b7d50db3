"""What a publish would undo, in words for the dialog and for `usher publish`."""

from collections.abc import Iterator
from contextlib import suppress

from codegen import CompileError
from codegen.annex import annexed, read_annex
from codegen.canonical import write
from codegen.diagnostics import printable
from tickets.diagnosis import words
from tickets.models import Note, RequestedChange, Version
from tickets.publishing import lineage, versions


def of_draft(queue: str, workspace: str, active: Version | None, base: int | None) -> Iterator[str]:
    """`base` is the number of the version that the workspace was made from, if that is known."""
    if active is None:
        yield from of_withdrawal(queue)
        return
    if active.number == base:
        return
    made_from = Version.objects.filter(queue=queue, number=base or 0).first()
    if made_from is None:
        yield (
            f"This draft may not have been made from {_named(active)}."
            " If it was not, publishing it undoes whatever that version changed."
        )
    elif lineage.undoes(workspace, made_from, active):
        text = f"This draft was not made from {_named(active)}, but from v{base}."
        yield f"{text} {_lost(made_from, active)}"


def of_file(queue: str, workspace: lineage.Candidate) -> Iterator[str]:
    active = versions.active(queue)
    if active is None:
        yield from of_withdrawal(queue)
    elif (base := base_of_file(workspace, active)) and base != active:
        text = f"This file is more like v{base.number} than like {_named(active)}."
        yield f"{text} {_lost(base, active)}"


def of_pins(workspace: str, base: Version) -> Iterator[str]:
    """What a version has that a Python handler's file of pins lacks, or has in another form."""
    with suppress(CompileError):
        kept, had = annexed(versions.present(workspace)), versions.present(base.workspace)
        pins = read_annex(had, "examples", dict)
        if lost := [f"“{printable(str(it.get('name')))}”" for it in pins if write(it) not in kept]:
            yield (
                f"Its file of pins drops or changes {words.listed(lost)}, pinned in"
                f" v{base.number} by {base.author}."
            )
        for each in read_annex(had, "acknowledged", dict):
            if write(each) not in kept:
                why = printable(str(each.get("reason")))
                yield f"Its file of pins drops or changes v{base.number}'s acknowledgement “{why}”."


def of_withdrawal(queue: str) -> Iterator[str]:
    if (last := versions.last_switch(queue)) and last.action == "withdraw":
        yield f"This undoes a withdrawal. {told(last)}"


def base_of_file(workspace: lineage.Candidate, active: Version | None) -> Version | None:
    """The active version, unless there is good reason to think that the file is behind it.

    Whoever keeps workspaces in git edits the latest, however like an older version the result is.
    So a file counts as behind only if it is another version over again, or if it lacks what people
    did in the editor, which git need not know of.
    """
    base = lineage.likeliest_base(workspace, active)
    if active is None or base is None or base == active:
        return active
    since = Version.objects.filter(
        queue=active.queue_id, number__gt=base.number, number__lte=active.number
    )
    from_files = RequestedChange.objects.filter(queue=active.queue_id, request__from_command=True)
    drawn = since.filter(author__startswith="user:").exclude(
        workspace__in=from_files.values("workspace")
    )
    is_again = versions.means(base, lineage.over(base.workspace, workspace))
    is_behind = is_again or base.number > active.number or drawn.exists()
    return base if is_behind and lineage.undoes(workspace, base, active) else active


def _named(active: Version) -> str:
    return f"the active version, v{active.number} by {active.author}"


def _lost(base: Version, active: Version) -> str:
    if base.number < active.number:
        return "Publishing it undoes changes made since then."
    last = versions.last_switch(active.queue_id)
    why = f" {told(last)}" if last and last.action == "activate" else ""
    return f"Publishing it undoes the rollback.{why}"


def told(reversal: Note) -> str:
    number = reversal.arguments["version"]
    did = f"withdrew v{number}" if reversal.action == "withdraw" else f"made v{number} active again"
    why = f" “{reversal.text}”" if reversal.text else ""
    return f"{reversal.actor} {did} at {words.clock(reversal.at)}.{why}"
