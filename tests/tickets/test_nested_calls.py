"""Actions that read or change other tickets of their batch, or their own, through the engine."""

from contextlib import suppress

import pytest
from django.db import transaction

from handlers.record import Effects
from tests.support.own_types import install_own_types
from tests.support.purchases import person
from tickets import Event, Message, Refused, Status, TicketError, TicketType
from tickets.deliveries import Topic, deliver
from tickets.engine import act, assign, create, erase, send_event, signals
from tickets.engine.actions import perform
from tickets.engine.actors import Actor
from tickets.engine.admission import Request
from tickets.models import Delivery, Lane, Task, Ticket

TARGETS = {"start": "STARTED", "rest": "RESTING", "ask": "ASKED", "end": "DONE", "look": None}


class Chores:
    """Three tickets, of which the middle one's action calls a function of the test's."""

    def __init__(self):
        self.type = chore = TicketType(
            "chore",
            statuses=[
                Status("NEW", handled=True),
                Status("STARTED", handled=True),
                Status("RESTING", handled=True, resting=True),
                Status("ASKED"),
                Status("DONE", final=True),
                Status("DROPPED", final=True),
            ],
            events=[Event("ping", (), ("NEW", "STARTED", "RESTING"))],
            children=["chore"],
            messages=[Message("hello", "shop")],
        )
        live = ["NEW", "STARTED", "RESTING", "ASKED"]
        chore.task("ASKED")
        for name, target in TARGETS.items():
            chore.action(name, source=live, target=target, refusals=["no"])(self._act)
        chore.move("drop", source="NEW", target="DROPPED")
        chore.move("restart", source=live, target="STARTED", permission="tickets.add_note")
        chore.action("bear", source=live)(lambda _, call: call.spawn(chore, "nested"))
        install_own_types()
        self.user = person("ada")
        self.ids = [create(chore, by="test", lane=lane).pk for lane in "abc"]

    def _act(self, _, call):
        if call.ticket.pk == self.ids[1]:
            self.function(call)

    def do(self, action, function, batches=None):
        self.function = function
        return [
            getattr(outcome, "code", None) or outcome.status
            for batch in batches or [self.ids]
            for outcome in perform([Request(pk, action) for pk in batch], Actor("test"))
        ]

    def result(self, action, function, batches):
        """What the callers are told and what is stored, which is then rolled back."""
        told = []

        def noting(call):
            try:
                told.append(function(call))
            except TicketError as error:
                told.append(error.code)
                raise

        with transaction.atomic():
            outcomes = self.do(action, noting, batches)
            stored = [_story(each) for each in Ticket.objects.filter(type="chore").order_by("pk")]
            transaction.set_rollback(True)
        return outcomes, told[-1], stored  # A batch may have been done again.


def _story(ticket):
    moves = list(ticket.moves.order_by("stay"))
    assert [move.source for move in moves[1:]] == [move.target for move in moves[:-1]]
    assert [move.at for move in moves] == sorted(move.at for move in moves)
    assert (moves[-1].target, moves[-1].stay) == (ticket.status, ticket.stay)
    assert ticket.child_counts["spawned"] == Ticket.objects.filter(parent=ticket).count()
    sent = Delivery.objects.filter(sender=ticket).order_by("pk")
    return (
        [move.action for move in moves],
        (ticket.due_at is None, ticket.finished_at is None, ticket.erased_at is None),
        list(ticket.notes.order_by("pk").values_list("action", flat=True)),
        list(Task.objects.filter(pk=ticket.pk).values_list("stay", "assignee")),
        ticket.children,
        [(each.message, each.fields) for each in sent],
    )


@pytest.fixture
def chores(database, own_types, settings, monkeypatch):
    monkeypatch.setattr("tickets.builtin.deliveries.subscriptions.declared_topics", set())
    settings.USHER_SUBSCRIPTIONS = {"shop": ["chore", "news"]}
    return Chores()


def _calls(chores, pk):
    ticket = Ticket.objects.get(pk=pk)
    return {
        "read": lambda call: Ticket.objects.get(pk=pk).status,
        "drop": lambda call: act(pk, "drop", by="nested"),
        "restart": lambda call: act(pk, "restart", by="nested"),
        "spawn": lambda call: (act(pk, "bear", by="nested"), call.spawn(chores.type, "own")),
        "event": lambda call: send_event(pk, "ping", id="1", by="nested"),
        "assign": lambda call: assign(pk, chores.user, by="nested"),
        "deliver": lambda call: bool(deliver(ticket, "hello")),
        "announce": lambda call: Topic("news").announce(pk, "news", [{}]),
        "erase": lambda call: bool(erase(pk, by="nested")),
    }


def _then_refuses(function):
    def refuse(call):
        function(call)
        raise Refused("no")

    return refuse


def _in_a_write(function):
    def write(calls):
        with suppress(TicketError):
            function(None)

    return lambda call: call.write(write, None)


@pytest.mark.parametrize("place", [0, 1, 2], ids=["earlier", "own", "later"])
def test_a_batch_gives_what_its_actions_give_one_after_another(chores, place):
    calls = _calls(chores, chores.ids[place])
    calls |= {f"{name}, refused": _then_refuses(calls[name]) for name in ("restart", "event")}
    calls |= {f"{name}, in a write": _in_a_write(calls[name]) for name in ("restart", "event")}
    actions = {"drop": ["start"], "assign": ["ask"], "erase": ["end"], "read": ["start"]}
    actions |= {"deliver": ["start"], "announce": ["start"]}
    for name, function in calls.items():
        for action in actions.get(name, ["rest", "look"]):
            singly = chores.result(action, function, [[pk] for pk in chores.ids])
            assert chores.result(action, function, None) == singly, (name, action)


def test_an_earlier_ticket_is_found_moved_and_a_refusal_does_not_take_that_back(chores):
    first, seen = chores.ids[0], []

    def drop(call):
        with pytest.raises(TicketError, match="It is STARTED now"):
            act(first, "drop", by="nested")
        seen.append(act(first, "end", by="nested"))
        raise Refused("no")

    assert chores.do("start", drop) == ["STARTED", "no", "STARTED"]
    assert seen == ["DONE"]
    assert _story(Ticket.objects.get(pk=first))[0][1:] == ["start"]
    assert Delivery.objects.filter(sender=first).count() == 2  # Of its creation and its move.


def test_an_action_may_move_its_own_ticket_only_if_it_has_no_target(chores):
    own = chores.ids[1]
    chores.function = lambda call: act(own, "restart", by="nested")
    with pytest.raises(TicketError, match="moved its own ticket"):
        act(own, "end", by="test")
    assert Ticket.objects.get(pk=own).status == "NEW"
    effects = Effects(memory={"kept": 1}, stay_memory={"of the old stay": 1})
    [done] = perform([Request(own, "look", effects=effects)], Actor("test"))
    ticket = Ticket.objects.get(pk=own)
    assert (done.status, done.moved) == (ticket.status, True) == ("STARTED", True)
    assert (ticket.memory, ticket.stay_memory) == ({"kept": 1}, None)


def test_a_parent_counts_each_child_once(chores):
    parent, middle, _ = chores.ids
    act(parent, "bear", by="test")
    child = Ticket.objects.get(parent=parent).pk

    def end_the_child(call):
        with suppress(TicketError):
            act(child, "drop", by="nested")

    assert chores.do("end", end_the_child, [[child, parent, middle]]) == ["DONE"] * 3
    counts = {"spawned": 1, "ended": 1, "outcomes": {"DONE": 1}}
    assert Ticket.objects.get(pk=parent).children == counts


def _reads(call):
    Ticket.objects.count()


def _reads_and_swallows(call):
    with suppress(Exception), transaction.atomic():
        _reads(call)


def _crashes(call):
    Ticket.objects.update(status=None)


@pytest.mark.parametrize("function", [_then_refuses(_reads), _crashes], ids=["refuses", "crashes"])
def test_an_early_write_keeps_its_hints_lanes_and_webhooks_whatever_follows(
    chores, hints, function
):
    first, _, last = chores.ids
    hints.clear()
    assert chores.do("start", function)[::2] == ["STARTED"] * 2
    told = [(hint.queue, hint.tickets) for hint in hints if hint.event == "ticket.changed"]
    assert [each for queue, each in told if queue == "chore:STARTED"] == [(first, last)]
    assert {lane.name for lane in Lane.objects.filter(queue="chore:STARTED")} == {"a", "c"}
    webhooks = [each for each in Delivery.objects.order_by("pk") if each.fields["to"] == "STARTED"]
    assert [each.sender_id for each in webhooks] == [first, last]
    woken = {pk for queue, each in told if queue.startswith("delivery:") for pk in each}
    assert woken == {each.ticket_id for each in webhooks}


@pytest.mark.parametrize("function", [_reads, _reads_and_swallows])
def test_an_early_write_that_fails_is_the_fault_of_its_own_ticket(chores, function, request):
    def fail(moves, **_):
        if moves[0][0].pk == chores.ids[0]:
            _crashes(None)

    signals.moved.connect(fail)
    request.addfinalizer(lambda: signals.moved.disconnect(fail))
    assert chores.do("start", function) == ["action_failed", "STARTED", "STARTED"]
    stories = [_story(Ticket.objects.get(pk=pk)) for pk in chores.ids]
    assert [(len(each[0]), len(each[-1])) for each in stories] == [(1, 1), (2, 2), (2, 2)]
