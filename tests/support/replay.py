"""Declined orders with a past, and drafts of their handler."""

from types import SimpleNamespace

from tests.codegen import build
from tests.support.orders import CLOSE, DECLINED_QUEUE, RETURN


def setting(name):
    return build.block("usher_setting", {"NAME": f"SERVICE_REQUEST_DECLINED_{name}_SECONDS"})


def closes_first():
    """DECLINED, but past the closing date it closes without trying to return."""
    closing_date = build.block("usher_entered_plus", SECONDS=setting("CLOSE_AFTER"))
    return build.handler(
        build.if_(build.block("usher_is_due", TIME=closing_date), build.require(CLOSE)),
        build.attempt(RETURN),
        build.defer(setting("RECHECK")),
        queue=DECLINED_QUEUE,
    )


def declined_orders(shop, usher):
    """The tickets' ids, by what became of them. Five have had a pass, and two wait."""
    late = [shop.declined().ticket_id for _ in range(2)]
    usher.clock.advance(days=400)
    in_time = shop.declined().ticket_id
    usher.run(DECLINED_QUEUE)

    closed, overdue, fresh = (shop.assigned() for _ in range(3))
    shop.set_active(False)
    shop.by_provider(closed, "decline")
    usher.clock.advance(days=400)
    shop.by_provider(overdue, "decline")
    usher.run(DECLINED_QUEUE)
    usher.clock.advance(days=400)
    shop.by_provider(fresh, "decline")
    return SimpleNamespace(
        returned_late=late,
        returned_in_time=in_time,
        closed=closed.ticket_id,
        overdue=overdue.ticket_id,
        fresh=fresh.ticket_id,
    )
