import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from codegen import CompileError
from codegen.diagrams import flow_graph, status_map_to_mermaid, to_bpmn, to_mermaid
from codegen.files import load_file
from tickets.declaring import registry
from tickets.errors import TicketError
from tickets.publishing import sources
from tickets.simulation import page, survey

_SUFFIXES = {".bpmn": "bpmn", ".mmd": "mermaid", ".html": "html"}


class Command(BaseCommand):
    help = "Draw a handler as BPMN or Mermaid, or a ticket type as an offline page."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "file",
            nargs="?",
            type=Path,
            help="a .json or .py; with --type, it replaces its queue's",
        )
        parser.add_argument("--type", help="draw this type: its page, or its status map in Mermaid")
        parser.add_argument(
            "--format",
            choices=list(_SUFFIXES.values()),
            help="by default as --output ends, or else bpmn for a file and html for a type",
        )
        parser.add_argument(
            "--published", action="store_true", help="use active versions, not shipped workspaces"
        )
        parser.add_argument("--output", type=Path, metavar="FILE", help="write it there")

    def handle(self, *args: Any, file: Path | None, output: Path | None, **options: Any) -> None:
        name, published = options["type"], options["published"]
        form = options["format"] or _SUFFIXES.get(output.suffix.lower() if output else "")
        form = form or ("html" if name else "bpmn")
        if not (file or name):
            raise CommandError("Name a workspace file, or give --type.")
        if file and output and output.exists() and file.exists() and output.samefile(file):
            raise CommandError(f"--output would overwrite the workspace {file}.")
        if name and form == "bpmn":
            raise CommandError("BPMN draws one handler: name its file, and leave out --type.")
        if file and not name and form != "html":
            if published:
                raise CommandError("--published needs --type. `usher export` writes their files.")
            drawn = self._handler(file, form)
        else:
            try:
                drawn = self._type(file, name, published, form)
            except TicketError as error:
                raise CommandError(error.detail) from None
            except CompileError as error:
                raise CommandError(str(error)) from None
        self._write(drawn, output)

    def _handler(self, file: Path, form: str) -> str:
        try:
            parts = flow_graph(load_file(file, registry.contract()).compiled.analysis)
        except CompileError as error:
            raise CommandError(error.report(file)) from None
        return to_bpmn(parts) if form == "bpmn" else to_mermaid(parts)

    def _type(self, file: Path | None, name: str, published: bool, form: str) -> str:
        contract = registry.contract()
        draft = sources.from_file(file) if file else None
        name, handlers = sources.choose(draft, name, published)
        ticket_type = contract.type(name)
        assert ticket_type is not None
        own = [each for each in handlers if each.type == name]
        found = survey(ticket_type, [each.compiled for each in own], apart=False)
        if form == "html":
            named = [(each.name, each.compiled) for each in own]
            return page.render(ticket_type, found, named, live=published)
        for cut in found.cuts:
            self.stderr.write(f"The search was cut, so a move may be missing. {cut}")
        return status_map_to_mermaid(ticket_type, page.moves(found.moves))

    def _write(self, drawn: str, output: Path | None) -> None:
        if output is None:
            if hasattr(sys.stdout, "reconfigure"):
                sys.stdout.reconfigure(encoding="utf-8")
            self.stdout.write(drawn, ending="")
            return
        try:
            output.write_bytes(drawn.encode())
        except OSError as error:
            raise CommandError(f"Cannot write {output}: {error.strerror}.") from None
