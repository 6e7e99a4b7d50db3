"""The job `offer`, as a peer does it."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from backend.orders.models import Offer, Order, Provider
from tests.bench.checks import ROUND_SIZE
from tests.bench.peers.moves import move

ROUND = timedelta(seconds=120)


@transaction.atomic
def handle(ticket_id):
    """A first round, in seven statements. Providers take turns, and none who declined is asked."""
    orders = Order.objects.select_related("ticket", "service")
    order = orders.select_for_update(of=("self", "ticket"), no_key=True).get(ticket=ticket_id)
    if order.ticket.status != "BOOKED" or order.on_hold or not order.service.is_active:
        return
    offered = Offer.objects.filter(service=order.service_id).order_by("-pk")
    last = offered.values_list("provider", flat=True).first() or 0
    eligible = Provider.objects.filter(is_active=True, services=order.service_id)
    if order.search_restarted_at:
        eligible = eligible.exclude(declines__order=order)
    ring = eligible.alias(had_turn=Q(pk__lte=last)).order_by("had_turn", "pk")
    if not (chosen := list(ring.values_list("pk", flat=True)[:ROUND_SIZE])):
        return
    number, deadline = order.rounds_used + 1, timezone.now() + ROUND
    shared = {"order": order, "service_id": order.service_id, "round": number, "deadline": deadline}
    Offer.objects.bulk_create(Offer(provider_id=pk, **shared) for pk in chosen)
    Order.objects.filter(pk=order.pk).update(
        rounds_used=number, round_deadline=deadline, open_offers=len(chosen)
    )
    move(order.ticket, "PENDING", "open-offer-round")
