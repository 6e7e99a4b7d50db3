"""The handler of season:PAIRING.

Generated from blocks: change the workspace, not this file.
"""

import math
from typing import Any

from handlers.runtime import LongPass, ops


# Starts a battle for each pairing. They all commit with the move, or none does.
async def handle(ticket: LongPass) -> None:
    entrants: Any = None
    first: Any = None
    group: Any = None
    groups: Any = None
    pair: Any = None
    players: Any = None
    second: Any = None
    seed: Any = None
    size: Any = None

    # Everyone meets everyone else once.
    def start_duels() -> Any:
        nonlocal first, pair, second
        for first in ops.count(1, len(entrants) - 1, 1):
            for second in ops.count(first + 1, len(entrants), 1):
                pair = [entrants[ops.position(first) - 1], entrants[ops.position(second) - 1]]
                ticket.spawn("battle", f"{first} v {second}", {"players": pair})

    # Deals the seeds out like cards, so that the top seeds are kept apart.
    def start_melees() -> Any:
        nonlocal group, groups, players, seed, size
        size = min(max(ticket.setting("TOURNAMENT_MELEE_SIZE"), 2), len(entrants))
        groups = math.floor(len(entrants) / size)
        for group in ops.count(1, groups, 1):
            players = []
            for seed in ops.count(group, len(entrants), groups):
                players.append(entrants[ops.position(seed) - 1])
            ticket.spawn("battle", f"group {group}", {"players": players})

    if ticket.begin_cancel():
        await ticket.require("end-cancelled")
        ticket.end_cancel()
    entrants = ticket.field("season.entrants")
    if ticket.field("season.format") == "melee":
        start_melees()
    else:
        start_duels()
    ticket.reason("start_battles")
    await ticket.require("play")
