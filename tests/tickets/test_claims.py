"""The claim in one statement takes what the claim in steps would."""

import random
from datetime import timedelta

from django.db import transaction

from tests.support.databases import on_postgres
from tests.support.orders import DECLINED_QUEUE
from tickets.engine import claims
from tickets.models import Queue, Ticket


def leased_by(lease, limit):
    """What a way of leasing returns and writes. The writes are then undone."""
    with transaction.atomic():
        batch, tickets, *_ = lease(DECLINED_QUEUE, limit) or (None, [])
        written = batch and Ticket.objects.filter(lease=batch.lease).order_by("pk")
        rows = list(written.values_list("pk", "due_at", "leased_wake_count")) if tickets else []
        transaction.set_rollback(True)
    return tickets and (sorted(each.pk for each in tickets), rows, batch.version, batch.more)


@on_postgres
def test_the_shortcut_leases_the_same_tickets_or_none(database, clock):
    dice, agreed, gave_up = random.Random(1), 0, 0
    for _ in range(150):
        Ticket.objects.all().delete()
        Queue.objects.filter(name=DECLINED_QUEUE).update(paused=dice.random() < 0.1)
        Ticket.objects.bulk_create(
            Ticket(
                type=dice.choice(["service_request"] * 5 + ["other"]),
                status=dice.choice(["DECLINED"] * 5 + ["BOOKED"]),
                status_entered_at=clock.now,
                created_at=clock.now,
                due_at=None if dice.random() < 0.1 else clock.now + timedelta(seconds=seconds),
                paused=dice.random() < 0.15,
                alone=dice.random() < 0.08,
                lease="old" * (dice.random() < 0.08),
                wake_count=dice.randrange(5),
            )
            for seconds in dice.sample(range(-10, 4), 8)
        )
        limit = dice.randrange(1, 7)
        in_steps = leased_by(claims._lease_in_steps, limit)
        at_once = leased_by(lambda *asked: claims._lease_at_once(*asked, durable=True), limit)
        first = claims.claimable("service_request", "DECLINED", clock.now)[:limit]
        if any(each.alone or each.lease for each in first):
            gave_up += 1
            assert not at_once
        else:
            agreed += bool(at_once)
            assert at_once == in_steps
    assert agreed > 50 and gave_up > 20
