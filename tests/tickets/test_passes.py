"""A pass is explainable: recorded whole, folded when it repeats, and repeatable."""

import asyncio

from handlers import runtime
from handlers.record import Acted
from tests.support.orders import DECLINED_QUEUE, do, passes_of
from tickets.declaring import registry
from tickets.models import Tally


def test_passes_that_go_the_same_way_fold_and_keep_the_latest_inputs(shop, worker, clock):
    order, first = shop.declined(), clock.now
    shop.set_active(False)
    for _ in range(3):
        worker.drain(DECLINED_QUEUE)
        last = clock.now
        clock.advance(seconds=60)
    [row] = passes_of(order)
    assert (row.count, row.first_at, row.last_at, row.inputs.now) == (3, first, last, last)
    assert sum(Tally.objects.filter(ending="deferred").values_list("count", flat=True)) == 3


def test_a_different_answer_or_stay_starts_a_new_row(shop, worker, clock, api):
    order = shop.declined()
    shop.set_active(False)
    worker.drain(DECLINED_QUEUE)
    shop.set_active(True)
    worker.drain(DECLINED_QUEUE)
    shop.by_provider(order, "take", "decline", provider=1)
    shop.set_active(False)
    worker.drain(DECLINED_QUEUE)
    do(order, "hold")
    clock.advance(hours=2)
    worker.drain(DECLINED_QUEUE)
    rows = api.get(f"tickets/{order.ticket_id}/passes/").json()["results"]
    assert [(row["stay"], row["ending"], row["count"]) for row in rows] == [
        (6, "processing_error", 1),
        (6, "deferred", 1),
        (3, "moved", 1),
        (3, "deferred", 1),
    ]
    assert (rows[0]["reason"], rows[0]["version"]) == ("return_to_booked", 1)


def test_on_its_record_a_pass_runs_the_same_way_again(shop, worker, clock):
    order = shop.declined()
    shop.set_active(False)
    worker.drain(DECLINED_QUEUE)
    [row] = passes_of(order)
    answers = [step.answer for step in row.record.steps if isinstance(step, Acted)]

    class Recorded:
        async def act(self, action, arguments):
            return answers.pop(0)

    clock.advance(days=30)
    handler = runtime.load(row.version.workspace, registry.contract())
    assert asyncio.run(runtime.run_pass(handler, row.inputs, Recorded())) == row.record
