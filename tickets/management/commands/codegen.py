import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from codegen import Compiled, CompileError
from codegen.files import is_generated, load_file
from tickets.declaring.registry import contract
from tickets.publishing.sources import doubled, generated_folders, shipped_workspaces
from tickets.simulation import check_examples, complaints


class Command(BaseCommand):
    help = "Print the Python of a workspace, or write or check that of every installed one."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        what = parser.add_mutually_exclusive_group(required=True)
        what.add_argument("file", nargs="?", type=Path, help="a workspace as JSON, or a .py file")
        what.add_argument("--write", action="store_true", help="write every generated file")
        what.add_argument(
            "--check",
            action="store_true",
            help="fail if --write would change any, or if a pinned example is broken",
        )

    def handle(self, *args: Any, file: Path | None, write: bool, **options: Any) -> None:
        if file:
            if hasattr(sys.stdout, "reconfigure"):
                sys.stdout.reconfigure(encoding="utf-8")
            self.stdout.write(self._compile(file).python, ending="")
            return

        shipped = shipped_workspaces()
        problems = doubled(shipped)
        for each in shipped:
            try:
                compiled = self._compile(each.path)
                if each.generated:
                    problems += self._bring_up_to_date(each.generated, compiled.python, write)
                problems += () if write else self._broken_examples(each.path, compiled)
            except (CommandError, OSError) as error:
                problems.append(str(error))
        for orphan in sorted(_generated_files() - {each.generated for each in shipped}):
            if write:
                orphan.unlink()
                self.stdout.write(f"Removed {orphan}")
            else:
                problems.append(f"{orphan} has no workspace. Run `usher codegen --write`.")
        if problems:
            raise CommandError("\n".join(problems))
        self.stdout.write(f"Generated Python is up to date (workspaces: {len(shipped)}).")

    def _compile(self, path: Path) -> Compiled:
        try:
            compiled = load_file(path, contract()).compiled
        except CompileError as error:
            raise CommandError(error.report(path)) from None
        for warning in compiled.warnings:
            self.stderr.write(f"{path}: {warning}")
        return compiled

    def _broken_examples(self, path: Path, compiled: Compiled) -> list[str]:
        try:
            examples = check_examples(compiled, apart=False)
        except CompileError as error:
            return [error.report(path)]
        return [f"{path}: {line}" for line in complaints(examples)]

    def _bring_up_to_date(self, path: Path, python: str, write: bool) -> list[str]:
        exists = path.exists()
        if exists and path.read_bytes() == python.encode():
            return []
        if not write:
            state = "differs from its workspace" if exists else "is missing"
            return [f"{path} {state}. Run `usher codegen --write`."]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(python.encode())
        self.stdout.write(f"Wrote {path}")
        return []


def _generated_files() -> set[Path]:
    """The files that Usher generated, known by their notice. An app may keep others beside them."""
    return {
        path for folder in generated_folders() for path in folder.glob("*.py") if is_generated(path)
    }
