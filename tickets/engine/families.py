"""Walking the family of a ticket: its children at any depth, and the deliveries of them all."""

from collections.abc import Collection, Iterator, Sequence
from typing import TypeVar

from blocks.contract import Status
from tickets.declaring import registry
from tickets.models import Delivery, Ticket

CHUNK = 500

Item = TypeVar("Item")


def chunks(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    return (items[start : start + CHUNK] for start in range(0, len(items), CHUNK))


def children_of(parents: Collection[int]) -> list[int]:
    return list(Ticket.objects.filter(parent__in=parents).values_list("pk", flat=True))


def deliveries_of(senders: Collection[int]) -> dict[int, int]:
    """For the ticket of each of their deliveries, its sender."""
    return dict(Delivery.objects.filter(sender__in=senders).values_list("ticket", "sender"))


def declared_status(type_name: str, status: str) -> Status | None:
    """None if no installed app declares the type, or the type has no such status any more."""
    declared = registry.find(type_name)
    present = registry.names(type_name).of("status", status)
    return declared.statuses.get(present) if declared else None


def is_final(type_name: str, status: str) -> bool:
    declared = declared_status(type_name, status)
    return bool(declared and declared.final)


def is_over(type_name: str, status: str) -> bool:
    """Whether no handler will run again unless a person reopens the ticket."""
    declared = declared_status(type_name, status)
    return bool(declared and (declared.final or registry.is_stop(type_name, declared.name)))


def roots_of(tickets: Collection[int]) -> dict[int, int]:
    """For each ticket, its first ancestor, or itself if it has no parent."""
    roots, climbing = {pk: pk for pk in tickets}, set(tickets)
    while climbing:
        with_parent = Ticket.objects.filter(pk__in=climbing).values_list("pk", "parent")
        parents = {pk: parent for pk, parent in with_parent if parent}
        roots = {pk: parents.get(highest, highest) for pk, highest in roots.items()}
        climbing = set(parents.values())
    return roots


def still_open(roots: Collection[int]) -> set[int]:
    """The roots in whose family a ticket is not over, or a delivery has not ended."""
    found: set[int] = set()
    generation = {pk: pk for pk in roots}
    while generation:
        following: dict[int, int] = {}
        for chunk in chunks(list(generation)):
            ids = [pk for pk in chunk if generation[pk] not in found]
            rows = Ticket.objects.filter(pk__in=ids).values_list("pk", "type", "status")
            found.update(generation[pk] for pk, *queue in rows if not is_over(*queue))
            unsent = Delivery.objects.filter(sender__in=ids, ended=False)
            found.update(generation[pk] for pk in unsent.values_list("sender", flat=True))
            parents = [pk for pk in ids if generation[pk] not in found]
            children = Ticket.objects.filter(parent__in=parents).values_list("pk", "parent")
            following |= {pk: generation[parent] for pk, parent in children if parent}
        generation = following
    return found
