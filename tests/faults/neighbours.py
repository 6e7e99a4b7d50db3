"""Healthy chores among ones that hang, are locked, or fail on an event.

The bad ones stay bad until the healthy ones have ended. Then staff mend them, and they end too.
"""

import os
from datetime import timedelta

import psycopg
from django.utils import timezone

from tests.faults.cluster import ACTION_SECONDS, query
from tests.faults.models import Chore
from tests.faults.recovery import NotRecovered, expect
from tests.faults.ticket_types import CHORES, chore
from tickets.engine import actions, controls, create, send_event
from tickets.engine.actors import Actor
from tickets.models import Ticket

HEALTHY = 48
EACH_BAD = 3
# What each kind's passes must fail with.
BAD = {
    "hangs in SQL": "action_timeout",
    "hangs in Python": "action_timeout",
    "hangs in its context": "context_timeout",
    "rolls back": "action_failed",
    "locked": "busy",
    "poisoned": "division_by_zero",
}
# The manual's sum is on top of the work itself: here a reconciliation, and a few batches on cores
# that other tests are using.
OWN_WORK_SECONDS = 8
STAFF = Actor("staff")


def run(random):
    """Returns the figures, or raises `NotRecovered`."""
    kinds = ["healthy"] * HEALTHY + list(BAD) * EACH_BAD
    random.shuffle(kinds)
    controls.pause_queue(CHORES, True, STAFF, "So that they share batches.")
    for kind in kinds:
        ticket = create(chore, Chore(kind=kind), by="suite")
        _weigh(ticket.pk, 0 if kind == "poisoned" else 3)
    with psycopg.connect(os.environ["DATABASE_URL"]) as editor:
        editor.execute(f"SELECT FROM {Chore._meta.db_table} WHERE kind = 'locked' FOR UPDATE")
        began = timezone.now()
        controls.pause_queue(CHORES, False, STAFF, "Go.")
        healthy = _tickets("healthy")
        expect("The healthy chores have ended", lambda: not healthy.filter(status="OPEN").exists())
        figures = _within_the_bound(began, max(each.finished_at for each in healthy))
        for kind, code in BAD.items():
            expect(
                f"Each chore that {kind} has failed with {code}",
                lambda kind=kind, code=code: _failed(_tickets(kind), code) == EACH_BAD,
            )
    _mend()
    return figures


def _within_the_bound(began, ended):
    def passes(code):
        """Each is dated by its claim. Folded ones count whole, which can only widen the sum."""
        return query(
            "SELECT coalesce(sum(count), 0) FROM tickets_pass p, faults_chore c"
            " WHERE c.ticket_id = p.ticket_id AND record_json LIKE %s AND first_at < %s",
            f'%"error_code":"{code}"%',
            ended,
        )[0][0]

    cut_off, busy = passes("%_timeout"), passes("busy")
    bound = OWN_WORK_SECONDS + cut_off * ACTION_SECONDS + busy * actions.WORKERS_PATIENCE_SECONDS
    took = (ended - began) / timedelta(seconds=1)
    if took > bound:
        raise NotRecovered(f"A healthy chore took {took:.1f} s, and the bound was {bound:.1f} s")
    return {"healthy": HEALTHY, "seconds": round(took, 1), "bound": bound, "cut_off": cut_off}


def _mend():
    for ticket in _tickets("poisoned"):
        _weigh(ticket.pk, 3)
        controls.set_aside(ticket.pk, [ticket.events.earliest("pk").pk], STAFF, "It is wrong.")
    Chore.objects.update(kind="mended")
    every = _tickets("mended")
    controls.control("recheck", dict(every.values_list("pk", "stay")), STAFF, "Mended.")
    expect("The mended chores have ended", lambda: not every.filter(status="OPEN").exists())
    if wrong := Chore.objects.exclude(done=1).first():
        raise NotRecovered(f"The action of ticket {wrong.ticket_id} committed {wrong.done} times")


def _tickets(kind):
    return Ticket.objects.filter(chore__kind=kind)


def _failed(tickets, code):
    return tickets.filter(passes__record_json__contains=f'"error_code":"{code}"').distinct().count()


def _weigh(ticket, kilos):
    send_event(ticket, "weighed", id=f"{kilos} kg", payload={"kilos": kilos}, by="suite")
