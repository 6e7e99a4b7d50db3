import pytest

from handlers.record import CHILDREN, MAX_SPAWNS, Answer, CheckedDeadline, Looked, Queued
from tests.codegen.build import attempt, calc, compare, defer, get, if_, join, put, say
from tests.codegen.long import (
    block,
    count,
    end,
    entered_plus,
    first_value,
    now_plus,
    on_cancel,
    once,
    payload,
    recall,
    remember,
    spawn,
    take,
    wait_children,
    wait_either,
    wait_for,
    wait_until,
)
from tests.handlers.runtime.passes import after
from tests.handlers.runtime.sale import Sale

LATER = wait_until(entered_plus(9999))
RESERVED = wait_for("reserved", (say("arrived"),), (say("late"),), entered_plus(30))


def test_a_wait_defers_until_its_time_and_goes_on_from_that_instant():
    sale = Sale(wait_until(entered_plus(60)), end())
    record = sale.run(at=59)
    assert (record.ending, record.due_at, record.effects) == ("deferred", after(60), None)
    assert record.steps == [CheckedDeadline(after(60), False)]
    assert sale.run(at=60).ending == "moved"


def test_a_missing_time_never_comes():
    record = Sale(wait_until(recall("unset")), end()).run()
    assert (record.ending, record.due_at) == ("deferred", after(30))


def test_a_first_value_pins_each_wait_of_a_loop_however_long():
    sale = Sale(count("i", 1, 120, wait_until(first_value("day", now_plus(10), get("i")))), end())
    assert [sale.run(at).due_at for at in (0, 5, 12)] == [after(10), after(10), after(22)]
    endings = [sale.run(22 + 10 * n).ending for n in range(119)]
    assert endings == ["deferred"] * 118 + ["moved"]


@pytest.mark.parametrize(("deadline", "due_at"), [(entered_plus(30), after(30)), ((), None)])
def test_a_wait_for_an_event_says_what_it_awaits_and_misses_nothing(deadline, due_at):
    record = Sale(wait_for("reserved", deadline=deadline), end()).run()
    assert (record.ending, record.awaiting, record.due_at) == ("waiting", ["reserved"], due_at)
    assert record.effects is None


@pytest.mark.parametrize("at", [0, 30, 500])
def test_an_event_in_the_inbox_wins_even_past_the_deadline(at):
    sale = Sale(RESERVED, end())
    id_ = sale.receive("reserved")
    record = sale.run(at)
    assert (record.log, record.steps[0]) == (["arrived"], Looked("reserved", id_))
    ((_, effects),) = sale.acts
    assert (effects.taken, effects.missed) == ([id_], [])


def test_a_timeout_misses_the_event_once_and_holds_when_it_comes_after_all():
    sale = Sale(RESERVED, LATER, end())
    record = sale.run(at=30)
    assert (record.log, record.effects.missed) == (["late"], ["reserved"])
    sale.receive("reserved")
    record = sale.run()
    assert (record.log, record.effects, len(sale.inbox)) == (["late"], None, 1)


@pytest.mark.parametrize("deadline", [entered_plus(9999), ()])
@pytest.mark.parametrize(("key", "log"), [((), ["late", "late again"]), (2, ["late"])])
def test_a_second_wait_shares_a_timeout_unless_it_has_its_own_key(deadline, key, log):
    again = wait_for("reserved", (), (say("late again"),), deadline, key)
    assert Sale(RESERVED, again, end()).run(at=30).log == log


def test_a_payload_is_typed_and_remembered_and_a_second_event_is_left():
    until = block("usher_date_plus", TIME=payload("reserved.until"), SECONDS=1)
    price = block("usher_currency", MONEY=payload("reserved.price"))
    sale = Sale(
        wait_for("reserved"), say(join(payload("reserved.shelf"), price)), wait_until(until)
    )
    money = {"amount": "1", "currency": "EUR"}
    sale.receive("reserved", shelf="A", until=after(99).isoformat(), price=money)
    sale.receive("reserved", shelf="B")
    for record in (sale.run(), sale.run()):
        assert (record.log, record.due_at, len(sale.inbox)) == (["AEUR"], after(100), 1)


def test_each_key_takes_an_event_of_its_own():
    wait = wait_for("reserved", (say(payload("reserved.shelf")),), key=get("i"))
    sale = Sale(count("i", 1, 2, wait), end())
    sale.receive("reserved", shelf="A")
    assert sale.run().ending == "waiting"
    sale.receive("reserved", shelf="B")
    assert sale.run().log == ["A", "B"]


@pytest.mark.parametrize("order", [("reserved", "refused"), ("refused", "reserved")])
def test_of_two_events_the_one_that_came_first_wins(order):
    wait = wait_either("reserved", "refused", (say("reserved"),), (say("refused"),))
    sale = Sale(wait, LATER)
    assert sale.run().awaiting == ["reserved", "refused"]
    for name in order:
        sale.receive(name)
    assert sale.run().log == sale.run().log == [order[0]]
    assert [event["name"] for event in sale.inbox] == [order[1]]


def test_a_timeout_misses_both_events():
    sale = Sale(wait_either("reserved", "refused", (), (), (end(),), entered_plus(0)))
    sale.run()
    assert sale.acts[0][1].missed == ["reserved", "refused"]


def test_an_absent_event_is_awaited_if_the_pass_waits_and_missed_if_it_decides():
    sale = Sale(if_(take("refused"), (end("rejected"),)), RESERVED, end())
    record = sale.run()
    assert (record.awaiting, record.effects) == (["refused", "reserved"], None)
    sale.receive("reserved")
    sale.run()
    assert sale.acts[0][1].missed == ["refused"]
    assert Sale(say(take("refused")), defer(5)).run().effects.missed == ["refused"]
    assert Sale(say(take("refused")), LATER).run().effects is None


def test_an_event_that_was_taken_has_arrived_for_the_rest_of_the_stay():
    sale = Sale(if_(take("refused"), (say(payload("refused.why")),)), LATER)
    assert sale.run().log == []
    sale.receive("refused", why="closed")
    assert sale.run().log == sale.run().log == ["closed"]
    assert sale.inbox == []


def test_a_resting_handler_that_runs_off_the_end_waits_with_no_deadline():
    sale = Sale(if_(take("reserved"), (end("released"),)), status="REJECTED")
    record = sale.run()
    assert (record.ending, record.due_at, record.awaiting) == ("waiting", None, ["reserved"])
    assert (record.effects, sale.handler.compiled.warnings) == (None, ())
    assert Sale(say(1), status="REJECTED").run().ending == "waiting"


def test_a_cancel_runs_instead_of_the_body_and_is_taken_only_by_the_move():
    sale = Sale(say("body"), LATER, beside=[on_cancel(attempt("touch"), end("rejected"))])
    assert sale.run().effects is None
    id_ = sale.receive("cancel")
    assert sale.run().log == []
    (_, touch), (_, reject) = sale.acts
    assert (touch, reject.taken, reject.missed) == (None, [id_], [])


def test_a_cancel_that_runs_to_its_end_is_taken_and_the_body_goes_on():
    sale = Sale(say("body"), LATER, beside=[on_cancel(say("no"))])
    sale.receive("cancel")
    sale.receive("cancel")
    assert (sale.run().log, sale.inbox, sale.run().log) == (["no", "body"], [], ["body"])


@pytest.mark.parametrize("pause", [defer(5), wait_for("refused")])
def test_a_pause_in_on_cancel_leaves_the_cancel_even_after_a_refused_move(pause):
    clause = on_cancel(remember("tried", True), attempt("finish"), pause)
    sale = Sale(LATER, beside=[clause], answers=[Answer("refused", "unpaid")])
    sale.receive("cancel")
    sale.run()
    assert (sale.memory, len(sale.inbox)) == ({"tried": True}, 1)


def test_children_spawned_in_this_pass_count_as_open():
    record = Sale(spawn("a", n=1), spawn(2.0), wait_children(), end()).run()
    assert (record.ending, record.awaiting, record.due_at) == ("waiting", [CHILDREN], None)
    assert [(s.key, s.inputs) for s in record.effects.spawns] == [("a", {"n": 1}), ("2", {})]
    assert record.steps == [Queued("child", "line", 2)]


@pytest.mark.parametrize("wrap", [lambda name, each: each, once])
def test_rounds_of_children_end_whether_or_not_the_spawns_are_in_a_once(wrap):
    rounds = [(wrap(key, spawn(key)), wait_children()) for key in "ab"]
    sale = Sale(*rounds[0], *rounds[1], end())
    for ended, children in enumerate(({"a"}, {"a", "b"})):
        sale.children_ended = ended
        assert (sale.run().ending, sale.children) == ("waiting", children)
        again = sale.run()
        assert (again.ending, again.steps, again.effects) == ("waiting", [], None)
    sale.children_ended = 2
    assert sale.run().ending == "moved"


def test_children_win_over_the_deadline_unless_it_was_already_decided():
    def sale():
        wait = wait_children((say("all"),), (say("late"),), entered_plus(30))
        made = Sale(spawn("a"), wait, LATER)
        assert made.run().due_at == after(30)
        return made

    prompt, slow = sale(), sale()
    assert slow.run(at=30).log == ["late"]
    prompt.children_ended = slow.children_ended = 1
    assert (prompt.run(at=99).log, slow.run(at=99).log) == (["all"], ["late"])


def test_ten_thousand_children_are_spawned_in_chunks_from_a_cursor():
    last = calc(get("done"), "ADD", MAX_SPAWNS)
    child = spawn(join("line-", get("i")), n=get("i"))
    chunk = count("i", calc(get("done"), "ADD", 1), last, child)
    sale = Sale(
        put("done", recall("done", 0)),
        if_(compare(get("done"), "LT", 10_000), (chunk, remember("done", last), defer(0))),
        wait_children(),
        end(),
    )
    assert [sale.run().due_at for _ in range(11)] == [after(0)] * 10 + [None]
    assert (len(sale.children), sale.stay_memory) == (10_000, {})
    sale.children_ended = 10_000
    assert sale.run().ending == "moved"


def test_one_child_too_many_is_refused_at_its_block_with_the_way_out():
    record = Sale(count("i", 0, MAX_SPAWNS, spawn(get("i"))), defer(0)).run()
    assert (record.error_code, record.effects) == ("too_many_effects", None)
    assert 'block "spawn"' in record.error
    assert "cursor" in record.error
