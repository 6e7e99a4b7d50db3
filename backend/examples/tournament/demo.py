"""`usher demo tournament`: one that is cancelled, and one that is played to its end."""

from datetime import UTC, datetime, timedelta
from typing import Any

from backend.dev.client import Json, Seen
from backend.dev.demos.story import Demo, Stage, Story
from backend.dev.stand_ins import StandIn

ENTRY_SECONDS = 4
RATINGS = {"Anvil": 1500, "Badger": 1400, "Comet": 1300, "Drifter": 1600}
NOT_A_MEMBER = "Drifter"
EXPECTED_PLACES = {"Anvil": 2, "Badger": None, "Comet": 1, "Drifter": None}


def announce(stage: Stage[StandIn], name: str, starts_in: float, **inputs: Any) -> int:
    starts_at = (datetime.now(UTC) + timedelta(seconds=starts_in)).isoformat()
    ticket = stage.api.create("tournament", name=name, starts_at=starts_at, **inputs)
    for player, rating in RATINGS.items():
        entry = {"name": player, "rating": rating, "member": player != NOT_A_MEMBER}
        stage.api.request("POST", f"tickets/{ticket}/actions/enter/", {"arguments": entry})
    stage.say(f"{', '.join(RATINGS)} enter.")
    return ticket


def cancel_before_the_start(stage: Stage[StandIn]) -> int:
    ticket = announce(stage, "Winter Cup", starts_in=3600)
    stage.wait_for("its leagues", lambda: stage.api.results(f"tickets/?parent={ticket}"))
    stage.api.send_event(ticket, "cancel", "no-venue")
    return ticket


def fight(stage: Stage[StandIn], battle: Json) -> None:
    """Comet beats everyone, and otherwise the better rating wins."""
    winner = max(battle["players"], key=lambda name: (name == "Comet", RATINGS[name]))
    if stage.api.send_event(battle["ticket"], "result", "arena", winner=winner) == "waiting":
        stage.say(f"{battle['season']}: {winner} wins {' v '.join(battle['players'])}")


def play_to_the_end(stage: Stage[StandIn]) -> int:
    ticket = announce(stage, "Club Cup", ENTRY_SECONDS, eligibility="members")
    root = f"/examples/tournament/{ticket}"

    def fight_until_finished() -> bool:
        for battle in stage.api.results(f"{root}/battles/"):
            fight(stage, battle)
        return "FINISHED" in stage.api.statuses(ticket)

    def places() -> dict[str, int | None]:
        return {each["name"]: each["rank"] for each in stage.api.results(f"{root}/players/")}

    stage.wait_for("the tournament to finish", fight_until_finished)
    ranked = sorted((rank, name) for name, rank in places().items() if rank)
    stage.say(f"Result: {', '.join(f'{rank}. {name}' for rank, name in ranked)}")
    stage.wait_for("the expected places", lambda: places() == EXPECTED_PLACES)
    return ticket


def ended(seen: Seen, outcome: str, **leagues: int) -> bool:
    return (seen.ticket["outcome"], seen.ticket["children"]["outcomes"]) == (outcome, leagues)


DEMO = Demo(
    introduction=(
        "A tournament has leagues, a league has seasons, and a season has battles.\n"
        "Each is a ticket that waits for its children. Here two players reach each final."
    ),
    variables={"TOURNAMENT_FINALISTS": "2", "INTERVAL_TIME_BD_REQ": "3600"},
    stories=(
        Story(
            "A tournament is cancelled before its start date",
            cancel_before_the_start,
            "both its leagues are cancelled with it",
            lambda seen: ended(seen, "cancelled", cancelled=2),
        ),
        Story(
            f"A tournament for members only, which {NOT_A_MEMBER} is not",
            play_to_the_end,
            "all four leagues are played, and Comet wins",
            lambda seen: ended(seen, "totalled", played=4),
        ),
    ),
    stand_in=StandIn,
    samples=lambda stage: announce(stage, "Spring Cup", starts_in=ENTRY_SECONDS),
)
