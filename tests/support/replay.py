"""`usher replay`, declined orders with a past, and drafts of their handler."""

import json
from io import StringIO
from types import SimpleNamespace

from django.core.management import call_command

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


def replay_command(tmp_path):
    """A function that replays a workspace, and keeps its last `status` and `progress`."""

    def run(workspace, *options):
        (file := tmp_path / "draft.json").write_text(workspace)
        out, run.progress, run.status = StringIO(), StringIO(), 0
        try:
            call_command("replay", str(file), *options, stdout=out, stderr=run.progress)
        except SystemExit as end:
            run.status = end.code
        return json.loads(out.getvalue()) if "--json" in options else out.getvalue()

    return run
