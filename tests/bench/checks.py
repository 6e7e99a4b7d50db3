"""What each job must leave behind. Every count is the number of tickets, if all is right."""

import base64
import hmac
import json
from collections import Counter, defaultdict

from django.db.models import Count, F, Max, Q

from backend.orders.models import Order
from tests.bench import data, outside
from tickets.models import Delivery, Move, Ticket

ROUND_SIZE = 3


def moves(job, tickets, last_written):
    """Each made the job's move once, is where its history ends, and has a record if that is due."""
    made = Move.objects.filter(source=job.source, target=job.target, **_of(tickets))
    latest = Ticket.objects.filter(pk__range=(tickets[0], tickets[-1])).annotate(
        last=Max("moves__stay"), matching=Max("moves__stay", filter=Q(moves__target=F("status")))
    )
    return {
        "moves": made.count(),
        "tickets moved": made.values("ticket").distinct().count(),
        "in that status": latest.filter(stay=F("last"), matching=F("last")).count(),
        "last written": data.count_done(job, tickets, last_written),
    }


def returns(tickets, received):
    return {"no provider": Order.objects.filter(provider=None, **_of(tickets)).count()}


def offers(tickets, received):
    current = Q(offers__state="open", offers__round=1, offers__deadline=F("round_deadline"))
    orders = Order.objects.filter(rounds_used=1, open_offers=ROUND_SIZE, **_of(tickets)).annotate(
        made=Count("offers"), asked=Count("offers__provider", filter=current, distinct=True)
    )
    return {"three offers": orders.filter(made=ROUND_SIZE, asked=ROUND_SIZE).count()}


def calls(tickets, received):
    made = [each for each in received if each.path in outside.OPERATIONS]
    uses = Counter(each.headers.get("idempotency-key") for each in made)
    paths, keyed = defaultdict(list), Counter()
    for each in made:
        ticket, key = json.loads(each.body)["ticket"], each.headers.get("idempotency-key")
        paths[ticket].append(each.path)
        keyed[ticket] += bool(key) and uses[key] == 1
    return {
        "callers": len(paths),
        "both calls, once, in order": sum(tuple(paths[t]) == outside.OPERATIONS for t in tickets),
        "keys of their own": sum(keyed[t] == len(outside.OPERATIONS) for t in tickets),
    }


def webhooks(tickets, received):
    sent = [each for each in received if each.path == "webhook"]
    rows = Delivery.objects.filter(**_of(tickets)).order_by("pk")
    wanted, arrived = defaultdict(list), defaultdict(list)
    for sender, fields in rows.values_list("sender", "fields"):
        wanted[sender].append(fields)
    for body in (json.loads(each.body) for each in sent):
        arrived[body["ticket"]["id"]].append(body["data"])
    return {
        "ended": rows.filter(ended=True).count(),
        "sent": len(sent),
        "ids": len({each.headers["webhook-id"] for each in sent}),
        "signed": sum(map(_is_signed, sent)),
        "in order": sum(len(each) for sender, each in wanted.items() if arrived[sender] == each),
    }


def _is_signed(request):
    headers = request.headers
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.{request.body}"
    digest = hmac.digest(outside.signing_key(), signed.encode(), "sha256")
    return headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"


def _of(tickets):
    return {"ticket__gte": tickets[0], "ticket__lte": tickets[-1]}
