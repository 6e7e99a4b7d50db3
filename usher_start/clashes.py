"""Finds a project's own modules that have the name of one of Usher's packages.

Python imports only one module of a name. Either the project's is *hiding* Usher's, or it is
*hidden* by it, and both would end in an import error that names neither cause nor cure.
"""

import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from os.path import isdir, isfile  # Those of Path raise in a folder that may not be read.
from pathlib import Path

WORKER_PACKAGES = ("blocks", "codegen", "handlers")
PACKAGES = (*WORKER_PACKAGES, "tickets", "backend")
EXAMPLES = "backend.examples."
_RUNS_BUNDLED = re.compile(rb"(?<![\w.])backend\.(cli|settings)\b")


def refuse_hiding(*names: str) -> None:
    """Exit if importing one of these names would give some other module than Usher's."""
    found = []
    for name in names:
        if (spec := find_spec(name)) and spec.origin:
            origin = Path(spec.origin)
            found.append(origin.parent if spec.submodule_search_locations else origin)
    _refuse(path for path in found if not _holds_usher(path.parent))


def refuse_hidden(*folders: Path) -> None:
    """Exit if a project in these folders, or on the path, has a module with one of the names."""
    _refuse(_own_modules([*folders, *_projects_on_path()], PACKAGES))


def refuse_hidden_settings() -> None:
    """Exit if `backend.settings` could as well mean the project's. Usher's settings have another
    database, so a command would succeed on the wrong one."""
    backends = _own_modules([Path(), *map(Path, sys.path)], ["backend"])
    _refuse(path for path in backends if any(_own_modules([path], ["settings"])))


def refuse_hidden_operations(modules: Iterable[str]) -> None:
    """Exit if a worker would look for the project's operations in a package of Usher's."""
    # The examples' operations are indeed Usher's.
    packages = {each.partition(".")[0] for each in modules if not each.startswith(EXAMPLES)}
    taken = [name for name in PACKAGES if name in packages and _is_ushers(name)]
    _refuse(_own_modules([Path(), *map(Path, sys.path)], taken))


def warn_of_hidden() -> None:
    """Warn of a project's folder that Usher's package hides, as it does any with no `__init__.py`.
    That is no reason to stop, since the project may never import it."""
    for path in _own_modules(_projects_on_path(), PACKAGES):
        if _is_ushers(path.stem):
            warnings.warn(_explain(path), stacklevel=2)


def other_manage_py() -> Path | None:
    """The nearest `manage.py`, here or above, unless it runs Usher's bundled project."""
    try:
        for folder in (Path.cwd(), *Path.cwd().parents):
            if isfile(manage := folder / "manage.py"):
                is_ours = _holds_usher(folder) or _RUNS_BUNDLED.search(manage.read_bytes())
                return None if is_ours else manage
    except OSError:
        pass  # The folder is gone, or the file may not be read.
    return None


def _is_ushers(name: str) -> bool:
    spec = find_spec(name)
    return bool(spec and spec.origin and _holds_usher(Path(spec.origin).parent.parent))


def _holds_usher(folder: Path) -> bool:
    """Whether the folder is an installation or a checkout of Usher, of any release."""
    return all(isfile(folder / file) for file in ("blocks/contract.py", "handlers/wire.py"))


def _projects_on_path() -> list[Path]:
    return [folder for folder in map(Path, sys.path) if isfile(folder / "manage.py")]


def _own_modules(folders: Iterable[Path], names: Iterable[str]) -> Iterator[Path]:
    """The modules and packages with these names, in those folders that are not Usher's."""
    for folder in dict.fromkeys(each.absolute() for each in folders):
        for name in names:
            if isfile(folder / f"{name}.py"):
                yield folder / f"{name}.py"
            elif _has_python(folder / name) and not _holds_usher(folder):
                yield folder / name


def _has_python(folder: Path) -> bool:
    return isdir(folder) and any(any(folder.glob(pattern)) for pattern in ("*.py", "*/*.py"))


def _refuse(paths: Iterable[Path]) -> None:
    if explanations := [_explain(path) for path in paths]:
        sys.exit("\n".join(explanations))


def _explain(path: Path) -> str:
    clash = f"Usher has a package named `{path.stem}`, which clashes with {path}."
    if path.stem != "backend":
        return f"{clash} Python can import only one of them, so rename yours, and its imports."
    if path.is_dir() and not isfile(path / "__init__.py"):
        return f"{clash} Give yours an __init__.py, and use `python manage.py` in place of `usher`."
    return f"{clash} Use `python manage.py` in place of `usher`, or rename yours."
