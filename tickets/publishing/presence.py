"""Who has a queue's draft open."""

from datetime import timedelta

from django.utils import timezone

from tickets.models import Presence

# A browser lets a page in the background ask only once a minute.
LIFE = timedelta(seconds=90)


def renew(queue: str, tab: str, user: str) -> list[str]:
    """Note that an editor is open. Returns the users of the queue's other open editors."""
    now = timezone.now()
    Presence.objects.bulk_create(
        [Presence(tab, queue, user, now)],
        update_conflicts=True,
        unique_fields=["tab"],
        update_fields=["queue", "user", "seen_at"],
    )
    Presence.objects.filter(seen_at__lt=now - LIFE).delete()
    others = Presence.objects.filter(queue=queue).exclude(tab=tab)
    return sorted(set(others.values_list("user", flat=True)))


def leave(tab: str, user: str) -> None:
    Presence.objects.filter(tab=tab, user=user).delete()
