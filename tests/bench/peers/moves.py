"""A peer's change of status, on Usher's own tables and with no `save()`."""

from django.utils import timezone

from tickets.models import Move, Ticket


def move(ticket, target, action, final=False):
    """Move a ticket, if it is still in the stay in which it was read. It must be inside a
    transaction. Returns whether it moved."""
    now, stay = timezone.now(), ticket.stay + 1
    times = {"due_at": None, "finished_at": now} if final else {"due_at": now}
    unchanged = Ticket.objects.filter(pk=ticket.pk, stay=ticket.stay)
    if not unchanged.update(status=target, stay=stay, status_entered_at=now, **times):
        return False
    history(ticket, target, action, now).save(force_insert=True)
    return True


def history(ticket, target, action, now):
    step = {"stay": ticket.stay + 1, "source": ticket.status, "target": target}
    return Move(ticket_id=ticket.pk, action=action, actor="peer", at=now, **step)
