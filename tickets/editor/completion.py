"""What the Python tab offers to complete in the handler of one queue."""

from typing import Any

from blocks.catalogue import names
from blocks.contract import Contract
from codegen.convert import vocabulary


def offers(contract: Contract, queue: str) -> dict[str, Any]:
    """The members of `ticket` and `ops` that are of use here, and the lists that they pick from."""
    lists = names(contract, queue)
    members = [each for each in vocabulary() if not each.needs or lists[each.needs]]
    return {"members": members, "names": lists}
