"""The job `webhook`, as a peer does it. One sender's webhooks go in order, since only the first
gets a task, and each task hands on the next."""

import base64
import hmac
import json
import os
import time

from django.db import transaction
from django.utils import timezone

from tests.bench.outside import WEBHOOK_URL, session, signing_key
from tests.bench.peers.moves import move
from tickets.models import Delivery, Move, Ticket


@transaction.atomic
def add(message, asked):
    now = timezone.now()
    times = {"created_at": now, "status_entered_at": now, "due_at": now}
    tickets = Ticket.objects.bulk_create(
        Ticket(type="delivery", status="PENDING", **times) for _ in asked
    )
    shared = {"message": message.name, "destination": message.destination, "kind": message.kind}
    Delivery.objects.bulk_create(
        Delivery(ticket=ticket, sender_id=sender, fields=fields, **shared)
        for ticket, (sender, fields) in zip(tickets, asked, strict=True)
    )
    first = {"stay": 1, "target": "PENDING", "action": "create", "actor": "peer", "at": now}
    Move.objects.bulk_create(Move(ticket=ticket, **first) for ticket in tickets)


def first_in_line(tickets):
    rows = Delivery.objects.filter(ticket__gte=tickets[0], ticket__lte=tickets[-1])
    return list(rows.order_by("sender", "pk").distinct("sender").values_list("ticket", flat=True))


def handle(ticket_id):
    """In five statements. Returns the ticket of the delivery that is next in line, if any."""
    row = Delivery.objects.select_related("ticket").get(ticket=ticket_id)
    if row.ended:
        return None
    _send(row)
    with transaction.atomic():
        if not move(row.ticket, "DELIVERED", "mark-delivered", final=True):
            return None
        Delivery.objects.filter(pk=row.pk).update(ended=True)
    line = Delivery.objects.filter(sender=row.sender_id, destination=row.destination, ended=False)
    return line.values_list("ticket", flat=True).first()


def _send(row):
    about = {"type": row.message, "timestamp": row.ticket.created_at.isoformat()}
    body = json.dumps(about | {"ticket": {"id": row.sender_id}, "data": row.fields})
    key, now = f"delivery-{row.pk}", str(int(time.time()))
    digest = hmac.digest(signing_key(), f"{key}.{now}.{body}".encode(), "sha256")
    headers = {
        "content-type": "application/json",
        "webhook-id": key,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
    }
    answer = session.post(os.environ[WEBHOOK_URL], body.encode(), headers=headers, timeout=15)
    answer.raise_for_status()
