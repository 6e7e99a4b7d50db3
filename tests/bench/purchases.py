"""Purchases made in bulk by SQL, as the engine would have left them: most signed, and some open."""

from tests.bench import data
from tests.support.purchases import DECIDE, Purchase, Purchases, person
from tickets import rules
from tickets.models import Move, Offer, Step, Task, Ticket

OTHERS = 20
FEW = 5
_NAMES = "SELECT id AS pk, username AS name FROM auth_user"


def declare():
    """The tests' type, with one more action, whose rule reads the subject."""
    purchases = Purchases()
    back = {"source": "APPROVED", "target": "ASKED", "permission": DECIDE}
    purchases.type.move("reconsider", only=rules.Person("manager") & ~rules.Made("approve"), **back)
    return purchases


def add(purchases, count, open_count):
    """Into empty tables. The open ones are spread among the newest tenth, and all wait in Finance.

    The clerk has approved one purchase in ten, and so may not sign those. The clerk has also signed
    one in ten. One open task in twenty is claimed, and the user `few` has been assigned five.
    """
    clerk, few = purchases.clerk.pk, person("few", "Legal").pk
    others = f"ARRAY{[person(f'other-{n}', 'Finance').pk for n in range(OTHERS)]}"
    gap = max(1, count // 10 // open_count)
    place = f"(({count} - id) / {gap})"
    is_open = f"({count} - id) %% {gap} = 0 AND {place} < {open_count}"
    approver = f"CASE WHEN {place} %% 10 = 3 THEN {clerk} ELSE ({others})[1 + id %% 9] END"
    signer = f"CASE WHEN {place} %% 10 = 4 THEN {clerk} ELSE ({others})[11 + id %% 9] END"
    at = f"now() - ({count} - id) * interval '30 s'"

    data.run("ALTER TABLE tickets_ticket ALTER id RESTART")  # The rows below count on their ids.
    data.run("SET session_replication_role = replica")  # Checking foreign keys takes minutes.
    data.insert(
        Ticket,
        f"generate_series(1, {count}) AS id",
        {"type": "purchase"},
        key="'PO-' || id",
        status=f"CASE WHEN {is_open} THEN 'APPROVED' ELSE 'SIGNED' END",
        stay=f"CASE WHEN {is_open} THEN 2 ELSE 3 END",
        created_at=at,
        status_entered_at=at,
        finished_at=f"CASE WHEN {is_open} THEN NULL ELSE {at} END",
    )
    every = "tickets_ticket ORDER BY id"
    data.insert(Purchase, every, {}, ticket_id="id", item="'Lamp ' || id", manager_id=approver)
    stays = "tickets_ticket, generate_series(1, stay) AS n ORDER BY id, n"
    made = {"ticket_id": "id", "action": "(ARRAY['create', 'approve', 'sign'])[n]", "at": at}
    user = f"(ARRAY[{purchases.buyer.pk}, {approver}, {signer}])[n]"
    path = "(ARRAY['ASKED', 'APPROVED', 'SIGNED'])"
    actor = f"'user:' || (SELECT name FROM ({_NAMES}) AS users WHERE pk = {user})"
    data.insert(
        Move, stays, {}, stay="n", source=f"{path}[n - 1]", target=f"{path}[n]", actor=actor, **made
    )
    data.insert(Step, stays, {}, stay="n - 1", user_id=user, of_task="n > 1", **made)
    waiting = "tickets_ticket WHERE status = 'APPROVED' ORDER BY id"
    claimed = f"{place} %% 20 = 7"
    data.insert(
        Task,
        waiting,
        {"stay": 2},
        ticket_id="id",
        assignee_id=f"CASE WHEN {claimed} THEN ({others})[11 + {place} / 20 %% 9] END",
        by_offer=claimed,
        due_at=f"CASE WHEN {place} %% 7 > 0 THEN now() + (id %% 199 - 20) * interval '1 h' END",
    )
    data.insert(Offer, waiting, {"group": "Finance"}, task_id="id")
    data.run("RESET session_replication_role")
    chosen = list(Task.objects.filter(assignee=None).order_by("pk").values_list("pk")[:FEW])
    Task.objects.filter(pk__in=[pk for (pk,) in chosen]).update(assignee=few)
    data.settle()
