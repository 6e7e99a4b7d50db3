"""The annex: lists that a workspace carries beside its blocks, such as pinned examples.

It is stored under the key "usher", and changes no Python.
"""

from typing import Any, TypeVar

import msgspec

from codegen.canonical import write
from codegen.diagnostics import refuse
from codegen.reading import decode

KEY = "usher"

Entry = TypeVar("Entry")


def annex_of(text: str) -> dict[str, Any]:
    """All the lists of a workspace's annex, by name. Raises `CompileError`."""
    workspace = decode(text)
    annex = workspace.get(KEY, {}) if isinstance(workspace, dict) else {}
    if not isinstance(annex, dict):
        raise refuse(f'"{KEY}" must be an object.')
    return annex


def with_whole_annex(text: str, annex: dict[str, Any]) -> str:
    """The workspace, in its canonical form, with this annex. Empty lists are left out."""
    workspace = decode(text)
    workspace.pop(KEY, None)
    filled = {part: entries for part, entries in annex.items() if entries != []}
    return write(workspace | ({KEY: filled} if filled else {}))


def read_annex(text: str, part: str, entry: type[Entry]) -> list[Entry]:
    """The entries of one list in a workspace's annex. Raises `CompileError`."""
    annex = annex_of(text)
    try:
        # Not strict, since the reader makes every number a float.
        return msgspec.convert(annex.get(part, []), list[entry], strict=False)  # type: ignore[valid-type]
    except (msgspec.ValidationError, RecursionError) as error:
        raise refuse(f'"{KEY}.{part}" cannot be read: {str(error)[:200]}.') from None


def annexed(text: str, but: str = "") -> set[str]:
    """Each entry of each list `but` one, in its canonical form. Raises `CompileError`."""
    workspace = decode(text)
    annex = workspace.get(KEY) if isinstance(workspace, dict) else None
    parts = [annex[name] for name in annex if name != but] if isinstance(annex, dict) else ()
    return {write(entry) for part in parts if isinstance(part, list) for entry in part}


def extend_annex(text: str, part: str, entry: Any) -> str:
    """The workspace, in its canonical form, with one more entry. Raises `CompileError`."""
    return with_annex(text, part, [*read_annex(text, part, object), entry])


def with_annex(text: str, part: str, entries: list[Any]) -> str:
    """The workspace, in its canonical form, with these entries in place of that list's."""
    workspace = decode(text)
    workspace[KEY] = workspace.get(KEY, {}) | {part: entries}
    return write(workspace)
