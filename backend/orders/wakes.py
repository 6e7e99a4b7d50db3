"""Edits that could change a handler's decision wake the orders concerned.

Actions need none of this, since the engine wakes their ticket. `QuerySet.update()` sends no
signal, so its orders wait for their next recheck.
"""

from collections.abc import Iterable
from typing import Any

from django.db.models.signals import m2m_changed, post_save, pre_save
from django.dispatch import receiver

from backend.orders.models import Order, Provider, Service
from backend.orders.ticket_types import BOOKED, DECLINED, service_request
from tickets.engine import wake


@receiver(post_save, sender=Order)
def order_edited(instance: Order, created: bool, raw: bool, **_: Any) -> None:
    if not created and not raw:
        wake(service_request, instance.ticket_id)


@receiver(pre_save, sender=Service)
@receiver(pre_save, sender=Provider)
def note_activation(sender: Any, instance: Any, **_: Any) -> None:
    was_inactive = sender.objects.filter(pk=instance.pk, is_active=False)
    instance.activated = instance.is_active and instance.pk and was_inactive.exists()


@receiver(post_save, sender=Service)
def service_saved(instance: Any, **_: Any) -> None:
    if instance.activated:
        wake(service_request, statuses=[BOOKED, DECLINED], service=instance.pk)


@receiver(post_save, sender=Provider)
def provider_saved(instance: Any, **_: Any) -> None:
    if instance.activated:
        _wake_booked(instance.services.values_list("pk", flat=True))


@receiver(m2m_changed, sender=Provider.services.through)
def services_changed(instance: Any, action: str, reverse: bool, pk_set: set[int], **_: Any) -> None:
    if action == "post_add" and pk_set:
        _wake_booked([instance.pk] if reverse else pk_set)


def _wake_booked(services: Iterable[int]) -> None:
    wake(service_request, statuses=[BOOKED], service__in=sorted(services))
