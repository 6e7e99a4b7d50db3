import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from codegen import CompileError
from codegen.files import load_python
from tickets.declaring.registry import contract


class Command(BaseCommand):
    help = "Print the workspace that a Python file means. The Python is never run."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a handler or a plain program, in Python")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        if file.suffix.lower() == ".json":
            raise CommandError(f"{file} is no Python. `usher codegen` gives that of a workspace.")
        try:
            compiled = load_python(file, contract()).compiled
        except CompileError as error:
            raise CommandError(error.report(file)) from None
        for warning in compiled.warnings:
            self.stderr.write(f"{file}: {warning}")
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8")
        self.stdout.write(compiled.text, ending="")
