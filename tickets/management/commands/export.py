from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from shlex import quote
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from codegen import Compiled, CompileError, compile_workspace, read_workspace
from codegen.annex import KEY, annex_of
from codegen.canonical import write
from codegen.files import PythonFile, is_python, list_folder, load_python, pins_of, with_ids_of
from codegen.patching import as_own_python, patched, rewritten
from tickets.declaring.registry import contract, present_queue
from tickets.models import Version
from tickets.publishing import lineage, shipping, sources, unapplied, versions


class Command(BaseCommand):
    help = "Write each queue's active workspace to a folder. One that is there as Python stays so."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, help="made if it is missing")
        parser.add_argument(
            "--python",
            action="store_true",
            help="write NAME.py where there is no file yet, or anew if it cannot be patched",
        )

    def handle(self, *args: Any, folder: Path, python: bool, **options: Any) -> None:
        active = list(Version.objects.active().order_by("queue"))
        names = Counter(version.name.casefold() for version in active)
        problems = []
        try:
            folder.mkdir(parents=True, exist_ok=True)
            kept = _kept_as_python(folder)
            is_apps = sources.is_apps_folder(folder)
            own, foreign = _shipped(folder) if is_apps else ({}, {})
            for version in active:
                name, queue = version.name, present_queue(version.queue_id)
                if queue in foreign and queue not in own:
                    self.stdout.write(f"{version} is left out: another app ships {foreign[queue]}")
                    continue
                if names[name.casefold()] > 1:
                    name += f".{version.queue_id.replace(':', '.')}"
                path = own.get(queue, folder / f"{name}.json")
                try:
                    if file := kept.get(queue):
                        self._update_python(version, file, python)
                    elif python and not path.exists():
                        self._write_python(version, folder / f"{name}.py")
                    else:
                        self._write(version, path, keeps_changes=is_apps)
                except CommandError as error:
                    problems.append(str(error))
                except CompileError as error:
                    problems.append(error.report(f"{version} was not written as Python"))
        except OSError as error:
            raise CommandError(f"{error.filename} cannot be written: {error.strerror}.") from None
        for version in versions.withdrawn():
            file = kept.get(version.queue_id)
            known = file.path if file else own.get(version.queue_id)
            path = known or folder / f"{version.name}.json"
            # Publishing the folder would bring the handler back.
            if known or (path.exists() and version.name.casefold() not in names):
                gone = f"the handler of {version.queue_id} is withdrawn"
                self.stdout.write(f"{path} is left as it is, but {gone}.")
        if problems:
            raise CommandError("\n".join(problems))

    def _write(self, version: Version, path: Path, keeps_changes: bool) -> None:
        try:
            unchanged = versions.holds(version, read_workspace(path))
        except CompileError:
            unchanged = False
        if not unchanged:
            if keeps_changes and path.exists() and not _is_a_version(path, version.queue_id):
                raise _never_published(path, version)
            path.write_bytes(version.workspace.encode())
        self.stdout.write(f"{path} is unchanged." if unchanged else f"Wrote {version} to {path}")

    def _write_python(self, version: Version, path: Path) -> None:
        if path.exists():
            raise CommandError(f"{version} was not written, since {path} is something else.")
        live = _compiled(version)
        path.write_bytes(as_own_python(live).encode())
        self.stdout.write(f"Wrote {version} to {path}")
        self._write_pins(version, live, path)

    def _update_python(self, version: Version, file: PythonFile, anew: bool) -> None:
        live, path = _compiled(version), file.path
        if _says(file, version):
            self.stdout.write(f"{path} is unchanged.")
        elif _was_published(file, version):
            if not (own := patched(file, live)) and not anew:
                raise CommandError(
                    f"{path} is left as it is: the changes of {version} do not fit into its text."
                    " With --python, all of it is written anew, as the compiler writes it."
                )
            path.write_bytes(own or rewritten(file, live))
            how = "" if own else ", all of it as the compiler writes it"
            self.stdout.write(f"Wrote {version} to {path}{how}")
        else:
            raise _never_published(path, version)
        self._write_pins(version, live, path)

    def _write_pins(self, version: Version, live: Compiled, path: Path) -> None:
        file = load_python(path, contract())
        emptied: dict[str, Any] = {part: [] for part in file.annex}
        annex = with_ids_of(annex_of(unapplied.without(version.workspace)), live, file.compiled)
        lists = emptied | {part: entries for part, entries in annex.items() if entries}
        if write(lists) != write(file.annex):
            if _has_own_pins(file, version.queue_id):
                raise CommandError(
                    f"{pins_of(path)} is left as it is: it has pins or acknowledgements that no"
                    " version has. Publish them, or move that file away, and export again."
                )
            pins_of(path).write_bytes(write({KEY: lists}).encode())
            self.stdout.write(f"Wrote the pins of {version} to {pins_of(path)}")


def _never_published(path: Path, version: Version) -> CommandError:
    return CommandError(
        f"{path} is left as it is: it differs from {version}, and has changes that were never"
        f" published. To replace v{version.number} with it, run `usher publish {quote(str(path))}`."
        f" {shipping.how_to_merge(path)}"
    )


def _shipped(folder: Path) -> tuple[dict[str | None, Path], dict[str | None, Path]]:
    """By queue, the files that apps ship from this folder, and from others."""
    own: dict[str | None, Path] = {}
    foreign: dict[str | None, Path] = {}
    for file in sources.shipped_files():
        if file.path.parent.resolve() == folder.resolve():
            own[file.compiled.queue] = folder / file.path.name
        else:
            foreign[file.compiled.queue] = file.path
    return own, foreign


def _is_a_version(path: Path, queue: str) -> bool:
    with suppress(CompileError):
        workspace = read_workspace(path)
        return any(versions.means(version, workspace) for version in _history(queue))
    return False


def _kept_as_python(folder: Path) -> dict[str | None, PythonFile]:
    """The folder's Python handlers, by queue. That of a broken one is not known, and to go on might
    put a second file for it there."""
    kept: dict[str | None, PythonFile] = {}
    for path in filter(is_python, list_folder(folder).handlers):
        try:
            file = load_python(path, contract())
        except CompileError as error:
            raise CommandError(f"{error.report(path)}\nNothing was written.") from None
        if (other := kept.setdefault(file.compiled.queue, file)) is not file:
            raise CommandError(f"{path}: {other.path} handles its queue too. Remove one.")
    return kept


def _compiled(version: Version) -> Compiled:
    return compile_workspace(version.workspace, contract())


def _says(file: PythonFile, version: Version) -> bool:
    """Whether publishing the file would leave the version's Python as it is. That may differ from
    the file's own, as where a variable keeps the name that an author gave it."""
    with suppress(CompileError):
        python = _compiled(version).python
        return python == file.compiled.python or python == lineage.applied(file, version).python
    return False


def _was_published(file: PythonFile, active: Version) -> bool:
    if Version.objects.filter(queue=active.queue_id, digest=file.compiled.digest).exists():
        return True
    # A rename changes the Python of a version, and not its stored digest.
    for version in _history(active.queue_id):
        with suppress(CompileError):
            if _compiled(version).digest == file.compiled.digest:
                return True
    return _says(file, lineage.likeliest_base(file, active) or active)


def _has_own_pins(file: PythonFile, queue: str) -> bool:
    own = _entries(file.annex)
    for version in _history(queue):
        if not own:
            break
        for text in (version.workspace, versions.present(version.workspace)):
            own -= _entries(annex_of(text))
    return bool(own)


def _entries(annex: dict[str, Any]) -> set[str]:
    """Without what an acknowledgement is about, since a file has its own ids for blocks."""
    entries = (each for part in annex.values() if isinstance(part, list) for each in part)
    return {write(each | {"about": ""}) for each in entries if isinstance(each, dict)}


def _history(queue: str) -> Iterator[Version]:
    every = Version.objects.filter(queue=queue).order_by("-number")
    return every[: versions.HISTORY].iterator(chunk_size=5)
