"""The handler of season:SELECTING.

Generated from blocks: change the workspace, not this file.
"""

from typing import Any

from handlers.runtime import LongPass, ops


# Fixes who plays in this season.
async def handle(ticket: LongPass) -> None:
    # Each tournament chooses one of these checks.
    def is_eligible(player: Any) -> Any:
        if ticket.field("season.eligibility") == "members":
            return ops.json_field(player, "member")
        if ticket.field("season.eligibility") == "rated":
            return ops.json_field(player, "rating") >= ticket.field("season.min_rating")
        return True

    if ticket.begin_cancel():
        await ticket.require("end-cancelled")
        ticket.end_cancel()
    names = []
    for candidate in ticket.field("season.candidates"):
        # The candidates for a final come best first.
        if (
            ticket.field("season.stage") == "final"
            and len(names) >= ticket.setting("TOURNAMENT_FINALISTS")
        ):
            break
        if is_eligible(candidate):
            names.append(ops.json_field(candidate, "name"))
    if len(names) < 2:
        ticket.reason("nobody_to_fight")
        await ticket.require("call-off")
    ticket.reason("fix_entrants")
    await ticket.require("fix-entrants", {"names": names})
