"""The job `calls`, as a peer does it."""

import os

from django.db import transaction

from tests.bench.outside import OPERATIONS, SERVICE_URL, session
from tests.bench.peers.moves import move
from tickets.models import Ticket


def handle(ticket_id):
    """In three statements. It keeps no answers: a second try would repeat both calls' keys."""
    ticket = Ticket.objects.only("status", "stay").get(pk=ticket_id)
    if ticket.status != "OPEN":
        return
    for name in OPERATIONS:
        answer = session.post(
            f"{os.environ[SERVICE_URL]}/{name}",
            json={"ticket": ticket_id},
            headers={"Idempotency-Key": f"{ticket_id}-{name}"},
            timeout=10,
        )
        answer.raise_for_status()
        if not answer.json()["receipt"]:
            return
    with transaction.atomic():
        move(ticket, "CLOSED", "book", final=True)
