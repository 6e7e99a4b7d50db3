import os
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from codegen import CompileError
from codegen.files import load_file
from handlers.runtime import RunError, run_program


class Command(BaseCommand):
    help = "Run a plain program, in blocks or Python. Standard output has only what it prints."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a workspace as JSON, or a .py file")
        parser.add_argument("--seed", type=int, help="make the random blocks repeat their choices")

    def handle(self, *args: Any, file: Path, seed: int | None, **options: Any) -> None:
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")
        try:
            compiled = load_file(file).compiled
            for warning in compiled.warnings:
                self.stderr.write(f"{file}: {warning}")
            run_program(compiled, lambda text: self.stdout.write(text, ending=""), seed)
            self.stdout.flush()
        except CompileError as error:
            raise CommandError(error.report(file)) from None
        except RunError as error:
            raise CommandError(f"{file}: {error}") from None
        except BrokenPipeError:
            # The reader has had enough, as `head` does. Python flushes once more as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
