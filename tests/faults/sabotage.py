"""Patches that take a guarantee out of the web processes, to show that the suite can fail."""


def without_fencing():
    """Any lease will do for an action, so long as the ticket is in the action's status."""
    from tickets.models import Ticket

    Ticket.holds = lambda ticket, lease, now: True


def without_reconciliation():
    """The schedule tells only of times that a pass asked for, as if no hint or lease got lost."""
    from tickets.engine import reconciliation
    from tickets.models import Ticket

    def next_due(queue):
        deferred = Ticket.objects.filter(
            status=queue.partition(":")[2], lease="", last_ending__gt="", due_at__isnull=False
        )
        return deferred.order_by("due_at").values_list("due_at", flat=True).first()

    reconciliation.next_due = next_due


def without_kept_answers():
    """A call's answer is dropped with the other notes of a pass that fails or reports late."""
    from tickets.engine import calls

    calls.keep = lambda ticket, notes, changed: {}


def without_watchdog():
    """Nothing cuts off an action or a context that hangs."""
    from tickets.engine import watchdog

    watchdog.limit = lambda: 3600


PATCHES = {
    "fencing": without_fencing,
    "reconciliation": without_reconciliation,
    "kept-answers": without_kept_answers,
    "watchdog": without_watchdog,
}
