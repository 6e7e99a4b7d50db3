"""Whose turn it is to be offered an order.

A service's providers take turns in a ring, by id, and the next turn is that of the one after
whoever got the service's latest offer. The offers themselves hold the place in the ring. A counter
would be a row for which all the batches of a service have to queue.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from django.db import connection
from django.db.models import OuterRef, Subquery

from backend.orders.models import Decline, Offer, Order, Service


@dataclass
class Ring:
    """A service's active providers in turn: all of them, or more than a batch can get through."""

    providers: list[int] = field(default_factory=list)
    place: int = 0
    """Where the next turn is."""

    def places(self) -> Iterator[int]:
        """Once round, from the next turn."""
        yield from range(self.place, len(self.providers))
        yield from range(self.place)


@dataclass
class Search:
    """One order's search for the providers of a round. Those of a service share a ring."""

    size: int
    ring: Ring
    asked: Counter[int] = field(default_factory=Counter)
    declined: set[int] = field(default_factory=set)

    def __deepcopy__(self, _: object) -> "Search":
        """`call.read` copies its answers, but turns must be taken from the one ring. That is safe
        because no action moves it: only the function of `call.write` does."""
        return self

    def count_candidates(self) -> int:
        """How many `take_turns` will give, wherever the ring is by then."""
        return len(self._eligible_places(self.size))

    def take_turns(self) -> list[int]:
        """Choose those who have been asked least, and move the ring on."""
        providers = self.ring.providers
        # However many have been asked, this many places hold `size` others, if there are that many.
        in_turn = self._eligible_places(self.size + len(self.asked))
        chosen = sorted(in_turn, key=lambda place: self.asked[providers[place]])[: self.size]
        self.ring.place = chosen[-1] + 1
        return [providers[place] for place in chosen]

    def reach(self) -> int:
        """The most places of the ring that it can look at."""
        return self.size + len(self.asked) + len(self.declined)

    def _eligible_places(self, most: int) -> list[int]:
        ring = self.ring
        places = (each for each in ring.places() if ring.providers[each] not in self.declined)
        return list(islice(places, min(most, len(ring.providers))))


def searches(orders: list[Order], size: int) -> dict[int, Search]:
    """What it takes to open a round for each of these orders, by the order's id."""
    rings: dict[int, Ring] = defaultdict(Ring)
    found = {order.pk: Search(size, rings[order.service_id]) for order in orders}
    for pk, provider in Offer.objects.filter(order__in=found).values_list("order", "provider"):
        found[pk].asked[provider] += 1
    for pk, provider in Decline.objects.filter(order__in=found).values_list("order", "provider"):
        found[pk].declined.add(provider)
    reach: Counter[int] = Counter()
    for order in orders:
        reach[order.service_id] += found[order.pk].reach()
    for service, last in _last_asked(list(rings)):
        rings[service].providers = _next_in_turn(service, last or 0, reach[service])
    return found


def _last_asked(services: list[int]) -> Iterable[tuple[int, int | None]]:
    """Each service, with the provider who got its latest offer."""
    # With `service=`, PostgreSQL may walk back by id through the offers of every other service.
    made = Offer.objects.filter(service__gte=OuterRef("pk"), service__lte=OuterRef("pk"))
    last = Subquery(made.order_by("-service_id", "-pk").values("provider")[:1])
    return Service.objects.filter(pk__in=services).values_list("pk", last)


def _next_in_turn(service: int, last: int, count: int) -> list[int]:
    # A batch asks this for each of its services, and the ORM is slower to write it than it runs.
    part = (
        "SELECT p.id FROM orders_provider p JOIN orders_provider_services s ON s.provider_id = p.id"
        " WHERE s.service_id = %(service)s AND p.is_active AND p.id {} %(last)s"
        " ORDER BY p.id LIMIT %(count)s"
    )
    found: list[int] = []
    with connection.cursor() as cursor:
        for side in (">", "<="):
            if missing := count - len(found):
                values = {"service": service, "last": last, "count": missing}
                cursor.execute(part.format(side), values)
                found += [pk for [pk] in cursor.fetchall()]
    return found
