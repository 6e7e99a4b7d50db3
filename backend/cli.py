"""`usher`: Django's command line, with a message instead of a traceback for a user's mistake."""

import os
import shlex
import sys
from argparse import ArgumentError, ArgumentParser
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class
from django.core.management.base import handle_default_options
from django.db import DatabaseError, OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from backend import example_apps
from backend.dev.folder import DataFolder
from backend.environment import DEFAULT_SETTINGS, choose_settings, data_dir
from handlers import collector
from usher_start import clashes

BUNDLED_ONLY = (["demo"], ["dev"])


def main() -> None:
    collector.suit_batches()
    arguments = sys.argv[1:]
    try:
        _run(arguments)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (ImproperlyConfigured, OSError, DatabaseError) as error:
        explanation = _explain(error)
        if explanation is None or "--traceback" in arguments:
            raise
        _fail(explanation)


def _run(arguments: list[str]) -> None:
    if arguments in (["--version"], ["version"]):
        print(version("usher"))
        return
    _load_settings(arguments)
    if _runs_only_our_code(arguments):
        collector.skip_at_exit()
    if arguments in ([], ["--help"], ["-h"]):
        print(_overview())
        return
    if arguments[0] == "migrate" and _database_is_embedded():
        data_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    execute_from_command_line(["usher", *arguments])


def _runs_only_our_code(arguments: list[str]) -> bool:
    ours = os.environ["DJANGO_SETTINGS_MODULE"] == DEFAULT_SETTINGS
    return ours and arguments[:1] not in (["shell"], ["test"])


def _load_settings(arguments: list[str]) -> None:
    """Django would hide a failure here, and then say that our commands do not exist."""
    parser = ArgumentParser("usher", add_help=False, allow_abbrev=False)
    parser.add_argument("--settings")
    parser.add_argument("--pythonpath")
    options = parser.parse_known_args(arguments)[0]
    handle_default_options(options)
    settings_are_named = bool(os.environ.get("DJANGO_SETTINGS_MODULE"))
    choose_settings()
    _refuse_clashes(arguments, options.pythonpath)
    if not settings_are_named:
        _say_which_project(arguments)
    _honour_examples(arguments)
    if arguments[:1] != ["dev"]:
        DataFolder(data_dir()).join_running_dev()
    try:
        _ = settings.INSTALLED_APPS
    except ModuleNotFoundError as error:
        module = os.environ["DJANGO_SETTINGS_MODULE"]
        raise ImproperlyConfigured(
            f"DJANGO_SETTINGS_MODULE is {module!r}, which cannot be imported: {error}."
        ) from error


def _refuse_clashes(arguments: list[str], pythonpath: str | None) -> None:
    """Usher's packages are imported by now, so a project could not import its own of those names.
    A folder that holds no project may have any files, and `demo` and `dev` need no project."""
    own_settings = os.environ["DJANGO_SETTINGS_MODULE"] != DEFAULT_SETTINGS
    if own_settings or (os.path.isfile("manage.py") and arguments[:1] not in BUNDLED_ONLY):
        clashes.refuse_hidden(Path(), Path(pythonpath or ""))


def _say_which_project(arguments: list[str]) -> None:
    """Inside a project of the user's, a check of the bundled one would pass for theirs."""
    if not arguments or arguments[0].startswith("-") or arguments[:1] in BUNDLED_ONLY:
        return
    if manage := clashes.other_manage_py():
        print(
            "usher: This runs in Usher's bundled project. For your own, write"
            f" `python {shlex.quote(os.path.relpath(manage))}` in place of `usher`.",
            file=sys.stderr,
        )


def _honour_examples(arguments: list[str]) -> None:
    """The examples are apps, so the settings must know that they are wanted before the command
    does: by `dev --examples`, or by a `--type` that names one."""
    parser = ArgumentParser("usher", add_help=False, exit_on_error=False)
    parser.add_argument("--examples", action="store_true")
    parser.add_argument("--type", nargs="?")
    try:
        wanted = parser.parse_known_args(arguments)[0]
    except ArgumentError:
        return  # The command will say what is wrong.
    if wanted.examples or wanted.type in example_apps.NAMES:
        os.environ["USHER_EXAMPLES"] = "true"


def _overview() -> str:
    django.setup()
    lines = ["usage: usher COMMAND [options]", ""]
    for name, app in sorted(get_commands().items()):
        if app.partition(".")[0] in ("tickets", "backend"):
            summary = load_command_class(app, name).help.partition(". ")[0].rstrip(".")
            lines.append(f"  {name:<10} {summary}")
    lines += ["", "`usher COMMAND --help` describes one. `usher help` lists Django's commands too."]
    return "\n".join(lines)


def _explain(error: Exception) -> str | None:
    """What the user can do about an error, or None if it looks like a bug."""
    if isinstance(error, DatabaseError):
        return _explain_database(error)
    if "SECRET_KEY setting must not be empty" in str(error):
        return "There is no secret key. Set USHER_SECRET_KEY, or let `usher dev` make one."
    return str(error)


def _explain_database(error: DatabaseError) -> str | None:
    name = connection.settings_dict["NAME"]
    if _database_is_embedded() and not os.path.exists(name):
        return (
            f"There is no database in {data_dir()}. Run `usher dev` or `usher migrate` first,"
            " or set USHER_DATA_DIR or DATABASE_URL."
        )
    try:
        connection.close()
        executor = MigrationExecutor(connection)
    except DatabaseError as failure:
        return f"Cannot use the database {name}: {_first_line(failure)}. Check DATABASE_URL."
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return f"The database {name} is not migrated ({_first_line(error)}). Run `usher migrate`."
    if isinstance(error, OperationalError):
        return f"The database {name} failed: {_first_line(error)}."
    return None


def _database_is_embedded() -> bool:
    return Path(settings.DATABASES.get("default", {}).get("NAME", "")).parent == data_dir()


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def _fail(message: str) -> NoReturn:
    sys.exit(f"usher: {message}")


if __name__ == "__main__":
    main()
