"""What must be true of the database afterwards. Each check yields what is wrong."""

from collections import defaultdict
from itertools import pairwise

from tests.faults.cluster import CLOSE_AFTER_SECONDS, ROUND_SECONDS, ROUNDS, query

BY_CLIENTS = {"take", "decline", "start", "complete", "cancel"}
# The only moves that these stories allow a handler, and the seconds that each must wait.
BY_HANDLERS = {
    ("BOOKED", "open-offer-round", "PENDING"): 0,
    ("PENDING", "expire-offer-round", "BOOKED"): ROUND_SECONDS,
    ("BOOKED", "expire-booking", "CLOSED"): 0,
    ("DECLINED", "return-declined-to-booked", "BOOKED"): 0,
    ("DECLINED", "close-declined", "CLOSED"): CLOSE_AFTER_SECONDS,
    ("DONE", "close-done", "CLOSED"): 0,
}
# Each finds the tickets that break a rule.
RULES = {
    "was written under a lease that had ended": """
        SELECT ticket FROM witnessed_write WHERE lease <> held OR late""",
    "was written from an earlier stay": """
        SELECT ticket FROM witnessed_write w LEFT JOIN witnessed_grant g USING (ticket, lease)
        WHERE w.stay IS DISTINCT FROM g.stay""",
    "was moved by a handler unseen by the witness": """
        SELECT ticket_id FROM tickets_move m
        WHERE action NOT IN ('create', 'take', 'decline', 'start', 'complete', 'cancel')
        AND NOT EXISTS (SELECT FROM witnessed_write WHERE ticket = ticket_id AND stay = m.stay - 1)
        """,
    "is not where its history ends": """
        SELECT id FROM tickets_ticket t WHERE (stay, status) NOT IN
        (SELECT stay, target FROM tickets_move WHERE ticket_id = t.id ORDER BY id DESC LIMIT 1)""",
    "has offers that do not match its rounds": """
        SELECT ticket_id FROM orders_order o, LATERAL (
            SELECT count(*) AS made, count(DISTINCT (round, provider_id)) AS different,
            count(DISTINCT round) AS rounds, count(*) FILTER (WHERE state = 'open') AS open
            FROM orders_offer WHERE order_id = o.id
        ) f WHERE made <> different OR rounds <> rounds_used OR open <> open_offers""",
    "is closed, but still due, leased or in trouble": """
        SELECT id FROM tickets_ticket
        WHERE status = 'CLOSED' AND (due_at IS NOT NULL OR lease <> '' OR trouble <> '')""",
}


def problems(stories):
    for rule, statement in RULES.items():
        for (ticket,) in query(statement):
            yield rule, ticket
    histories, orders = defaultdict(list), defaultdict(list)
    moves = "SELECT ticket_id, stay, source, action, target, at FROM tickets_move ORDER BY id"
    for ticket, *move in query(moves):
        histories[ticket].append(move)
    rows = "SELECT client, ticket_id, closed_reason, rounds_used FROM orders_order"
    for name, *order in query(rows):
        orders[name].append(order)
    for story in stories:
        if [ticket for ticket, *_ in orders[story.name]] != [story.ticket]:
            yield "was not placed exactly once", story.ticket
            continue
        [(_, reason, rounds)] = orders[story.name]
        history = histories[story.ticket]
        for problem in (*_of_history(history), *_of_story(story, history, reason, rounds)):
            yield problem, story.ticket


def _of_history(history):
    for (stay, _, _, status, since), (next_stay, source, action, target, at) in pairwise(history):
        if (next_stay, source) != (stay + 1, status):
            yield "has a move that is doubled or missing"
        elif action not in BY_CLIENTS:
            wait = BY_HANDLERS.get((source, action, target))
            if wait is None or (at - since).total_seconds() < wait:
                yield f"had {action} before its time"


def _of_story(story, history, reason, rounds):
    actions = [action for _, _, action, _, _ in history]
    if [a for a in actions if a in BY_CLIENTS] != [s for s in story.done if s in BY_CLIENTS]:
        yield "has other moves than its client was told"
    searches = [0]
    for _, _, action, target, _ in history:
        searches[-1] += action == "open-offer-round"
        searches += [0] * (target == "DECLINED")
    if sum(searches) != rounds or max(searches) > ROUNDS:
        yield "has a wrong number of rounds"
    endings = {"pay": "completed", "cancel": "cancelled", "withdraw": "declined"}
    expected = next((endings[step] for step in story.done if step in endings), "expired")
    if not reason:
        yield "never ended"
    elif reason != expected or (reason == "expired" and searches[-1] != ROUNDS):
        yield f"ended as {reason} after {rounds} rounds, and should have as {expected}"
