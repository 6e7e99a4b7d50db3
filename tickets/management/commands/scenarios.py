from argparse import ArgumentParser
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from django.core.management.base import BaseCommand, CommandError

from codegen import CompileError
from codegen.diagnostics import printable
from tickets.declaring import registry
from tickets.errors import TicketError
from tickets.publishing import sources
from tickets.simulation import Survey, explore, survey, wording


class Command(BaseCommand):
    help = "List every way that a handler's pass can go, or that a type's tickets can."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "file",
            nargs="?",
            type=Path,
            help="a .json or .py; with --type, it replaces its queue's",
        )
        parser.add_argument("--type", help="chain passes across this type's statuses, and check it")
        parser.add_argument(
            "--check",
            action="store_true",
            help="print only the checks, of every type if none is named, and fail on a finding",
        )
        parser.add_argument(
            "--published", action="store_true", help="use active versions, not shipped workspaces"
        )
        parser.add_argument("--json", action="store_true", help="print JSON")

    def handle(self, *args: Any, file: Path | None, check: bool, **options: Any) -> None:
        if not (file or check or options["type"]):
            raise CommandError("Name a workspace file, or give --type or --check.")
        try:
            draft = sources.from_file(file) if file else None
            if draft and not check and not options["type"]:
                found = explore(draft.compiled, apart=False)
                self._print(found if options["json"] else None, wording.of_handler(found))
                return
            surveys = self._surveys(draft, options["type"], options["published"])
        except TicketError as error:
            raise CommandError(error.detail) from None
        except CompileError as error:
            raise CommandError(str(error)) from None
        if not check:
            self._print(surveys[0] if options["json"] else None, wording.of_type(surveys[0]))
            return
        findings = {each.type: each.findings for each in surveys}
        lines = (line for each in surveys for line in wording.of_findings(each))
        self._print({"findings": findings} if options["json"] else None, lines)
        unsettled = [each for some in findings.values() for each in some if not each.acknowledged]
        mistakes = sum(each.check == "mistake" for each in unsettled)
        counts = {
            "Mistakes": mistakes,
            "Warnings that no workspace acknowledges": len(unsettled) - mistakes,
        }
        if unsettled:
            raise CommandError(" ".join(f"{what}: {n}." for what, n in counts.items() if n))

    def _surveys(self, draft: sources.Source | None, name: str, published: bool) -> list[Survey]:
        contract = registry.contract()
        name, handlers = sources.choose(draft, name, published)
        return [
            survey(each, [s.compiled for s in handlers if s.type == each.name], apart=False)
            for each in contract.types
            if each.name == name or not name
        ]

    def _print(self, value: object, lines: Iterable[str]) -> None:
        if value is None:
            self.stdout.write("\n".join(map(printable, lines)))
        else:
            self.stdout.write(msgspec.json.encode(value).decode())
