"""Making a published version ready to run, or saying why this worker declines it."""

import dataclasses
import logging
import re
from typing import Any, TypeVar

import msgspec

from blocks.contract import Contract, Operation
from codegen import CompileError
from codegen.needs import needed
from handlers import runtime, wire

logger = logging.getLogger("usher.worker")

_STEP = re.compile(r"\.(\w+)|\[(\d+)\]")
"""One step of the path that msgspec gives with an error, as in `$.types[0].context[3].type`."""

T = TypeVar("T")


class Declined(Exception):
    """The worker cannot run any of a version. The message is for staff."""


def load(version: wire.Version) -> tuple[runtime.Handler, dict[str, Operation]]:
    """A version's handler, and the operations that it calls. Raises `Declined`."""
    try:
        contract = _understand(needed(version.workspace, version.contract), Contract)
        handler = runtime.load(version.workspace, contract)
        called = {node.pick("operations") for node in handler.compiled.analysis.workspace.nodes()}
        operations = {each.name: each for each in handler.type.operations if each.name in called}
        for name in operations.keys() & version.renamed_operations.keys():
            [operations[name]] = _understand([version.renamed_operations[name]], list[Operation])
        return handler, operations
    except Declined as error:
        why = str(error)
    except CompileError as error:
        # Suggestions are for an author, and this workspace compiled when it was published.
        found = [each for each in error.diagnostics if each.severity == "error"]
        why = "\n".join(str(dataclasses.replace(each, suggestion="")) for each in found)
    except Exception as error:
        logger.exception("The compiler failed on %s", _label(version))
        why = str(error)
    raise Declined(
        f"The handler {_label(version)} does not compile here. A web process may need a restart to"
        " load the code that it was published with, this worker may be too old for it, or the"
        f" ticket type has changed since. {why}"
    )


def _label(version: wire.Version) -> str:
    return f"{version.name} v{version.number}" if version.number else version.name


def _understand(declared: Any, shape: type[T]) -> T:
    """Read JSON from the contract. Raises `Declined`, with the name of what cannot be read."""
    try:
        return msgspec.convert(declared, shape)
    except msgspec.ValidationError as error:
        fault, _, path = str(error).partition(" - at ")
        place, names, key = declared, [], ""
        for attribute, index in _STEP.findall(path):
            place, key = place[attribute or int(index)], attribute or key
            if isinstance(place, dict) and "name" in place:
                names.append(f'"{place["name"]}"')
        owner = " in ".join(reversed(names))
        raise Declined(f"The worker does not understand the {key} of {owner}: {fault}.") from None
