"""Merging converted Python into a workspace."""

from codegen.canonical import write
from codegen.compiler import Compiled
from codegen.convert import Converted
from codegen.reading import decode

_DRAWN = ("blocks", "variables", "workspaceComments")


class Merged(Converted):
    """A workspace that means what some Python says, and keeps all it can of an older one."""


def merged(base: str, converted: Converted) -> Merged:
    """`base` need not compile. Raises `CompileError` if it is not JSON."""
    old = decode(base)
    kept = {k: v for k, v in old.items() if k not in _DRAWN} if isinstance(old, dict) else {}
    text = write(kept | decode(converted.text))
    return Merged(Compiled(text, converted.compiled.contract), converted.places)
