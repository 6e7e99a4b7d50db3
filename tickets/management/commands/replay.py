import re
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path
from textwrap import fill
from typing import Any

import msgspec
from django.core.management.base import BaseCommand, CommandError
from django.utils import timezone
from msgspec.structs import replace

from codegen import CompileError
from codegen.diagnostics import printable
from codegen.sourcemap import Position
from tickets.errors import TicketError
from tickets.publishing import lineage, sources, versions
from tickets.simulation import replay

CHANGED = 3
"""The exit status. 1 and 2 mean that there was no replay."""
NOT_REACHED = 4
_IDS_SHOWN = 20
_BLOCKS_SHOWN = 30
_MAX_LIMIT = 10**9
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


class Command(BaseCommand):
    help = "Say which tickets a workspace would treat differently from the active version."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a workspace as JSON, or a .py file")
        parser.add_argument(
            "--limit",
            type=int,
            default=replay.DEFAULT_LIMIT,
            metavar="N",
            help="at most this many passes, and as many waiting tickets (default %(default)s)",
        )
        parser.add_argument(
            "--since",
            type=_time,
            metavar="WHEN",
            help="only passes since then: 30m, 12h, 7d, or a date or time in ISO 8601",
        )
        parser.add_argument("--json", action="store_true", help="print JSON, with every ticket")
        parser.add_argument(
            "--require-reached",
            action="store_true",
            help=f"exit {NOT_REACHED} if no decision changes but a changed block was not reached",
        )

    def handle(self, *args: Any, file: Path, limit: int, **options: Any) -> None:
        if not 1 <= limit <= _MAX_LIMIT:
            raise CommandError(f"--limit must be from 1 to {_MAX_LIMIT:,}.")
        try:
            draft = sources.from_file(file)
        except TicketError as error:
            raise CommandError(error.detail) from None
        compiled = draft.compiled
        if draft.file and (active := versions.active(draft.queue)):
            try:
                compiled = lineage.applied(draft.file, active)
            except CompileError as error:
                raise CommandError(error.report(file)) from None
        state = replay.begin(draft.queue, limit, options["since"])
        while state.done < state.total:
            replay.advance(state, draft.queue, compiled, apart=False)
            ending = "\r" if self.stderr.isatty() and state.done < state.total else "\n"
            self.stderr.write(f"Replayed {state.done:,} of {state.total:,}", str, ending)
            self.stderr.flush()
        found = replay.report(draft.queue, state, compiled)
        if draft.file and compiled.origin:
            _use_own_lines(found, draft.file.python, compiled.origin.places)
        if options["json"]:
            self.stdout.write(msgspec.json.encode(found).decode())
        else:
            self.stdout.write("\n".join(_lines(found, file.name if draft.file else "the draft")))
        self.stdout.flush()
        if found.changes:
            sys.exit(CHANGED)
        if found.not_reached and options["require_reached"]:
            sys.exit(NOT_REACHED)


def _use_own_lines(found: replay.Report, python: str, places: Mapping[str, Position]) -> None:
    """Give the report the Python file's lines, in place of those that the compiler writes."""
    lines = python.split("\n")
    for blocks in (found.not_reached, found.no_difference):
        for n, block in enumerate(blocks):
            if block.version == "draft" and block.id in places:
                line = places[block.id][0]
                blocks[n] = replace(block, line=line, code=printable(lines[line - 1].strip()))


def _lines(found: replay.Report, draft: str) -> Iterator[str]:
    yield f"{found.queue}. {found.summary}"
    for title, changes in groupby(found.changes, lambda each: each.title):
        yield f"\n{title}"
        for each in changes:
            more = len(each.tickets) - _IDS_SHOWN
            ids = ", ".join(map(str, each.tickets[:_IDS_SHOWN]))
            ids += f" and {more:,} more, which --json lists" * (more > 0)
            yield f"  {printable(each.summary)}"
            yield fill(f"Tickets: {ids}", 100, initial_indent=" " * 4, subsequent_indent=" " * 6)
    for title, meaning, blocks in found.block_lists():
        yield from (f"\n{title}", f"  {meaning}")
        for block in blocks[:_BLOCKS_SHOWN]:
            yield f"  {block.kind.capitalize()}: {block.words} [{block.id}]"
            version = draft if block.version == "draft" else f"v{found.active}"
            yield f"    Line {block.line} of {version}: {block.code}"
        if len(blocks) > _BLOCKS_SHOWN:
            yield f"  And {len(blocks) - _BLOCKS_SHOWN:,} more, which --json lists."
    if found.notes:
        yield from ("", *found.notes)


def _time(text: str) -> datetime:
    try:
        if ago := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd])", text.strip()):
            return timezone.now() - timedelta(**{_UNITS[ago[2]]: float(ago[1])})
        at = datetime.fromisoformat(text.strip())
        return timezone.localtime(at if at.tzinfo else timezone.make_aware(at))
    except (ValueError, OverflowError):
        raise ArgumentTypeError(f"{text!r} is no time. Write 30m, 12h, 7d or 2030-01-31.") from None
