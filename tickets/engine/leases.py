"""What a lease is made of, and which effects it allows.

A lease is random text, a dot, and the id of the version that was active at its claim. The ticket
stores it, so a worker cannot choose the version that its effects are held to, and a publish during
the pass does not change it.
"""

import secrets
from functools import lru_cache

from blocks.contract import split_queue
from codegen import respelled
from codegen.reach import Ability, abilities
from tickets.declaring import registry
from tickets.models import Version


def new_stem() -> str:
    """A new lease but for its version's id, which the claim appends. `Ticket.lease` has room for
    this, ten digits, and the mark of `calls.voided`."""
    return f"{secrets.token_urlsafe(12)}."


@lru_cache(maxsize=256)
def allowed(queue: str, lease: str) -> frozenset[Ability]:
    """What a pass may do under a lease that one of the queue's tickets holds."""
    versions = Version.objects.filter(queue__in=registry.queue_names(queue))
    # During a rolling deploy, a backend of 0.1.0 gives out leases that name no version.
    if version := lease.partition(".")[2]:
        versions = versions.filter(pk=version)
    contract = registry.contract_digest()
    rows = versions.values_list("pk", "digest")
    return frozenset().union(*(_of_version(pk, digest, contract) for pk, digest in rows))


@lru_cache(maxsize=1024)
def _of_version(pk: int, digest: str, contract: str) -> frozenset[Ability]:
    """The two digests are only for the cache: a restored database may use an id again, and the
    contract says which actions end a pass."""
    version = Version.objects.get(pk=pk)
    workspace = respelled(version.workspace, registry.contract())
    return abilities(workspace, registry.contract().type(split_queue(version.queue_id)[0]))
