"""What workers are given of a type that has renamed something: everything in its first names.

So a rename changes nothing that a worker sees, whatever its release and whichever web process
answers it. Its notes and its idempotency keys stay the same, and no call is made twice.
"""

import msgspec
from msgspec.structs import replace

from blocks.contract import split_queue
from blocks.renames import chosen_name, in_first_names
from codegen import respelled
from handlers import renames, wire
from tickets.declaring import registry


def claim(batch: wire.Claim) -> wire.Claim:
    if names := registry.names(split_queue(batch.queue)[0], first=True):
        batch.settings = renames.settings(names, batch.settings)
        for each in batch.tickets:
            each.context = renames.context(
                names, msgspec.json.decode(msgspec.json.encode(each.context))
            )
    return batch


def version(given: wire.Version, queue: str) -> wire.Version:
    if not (names := registry.names(split_queue(queue)[0])):
        return given
    return replace(
        given,
        workspace=respelled(given.workspace, registry.contract(), first=True),
        contract=in_first_names(given.contract),
        renamed_operations={
            chosen_name(each, True): each
            for each in names.type.operations
            if each.was or any(field.was for field in (*each.arguments, *each.result))
        },
    )
