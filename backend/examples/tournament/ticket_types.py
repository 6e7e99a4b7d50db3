"""Each type's tickets are the children of the type above it."""

from collections.abc import Mapping
from typing import Any

from backend.examples.tournament import standings
from backend.examples.tournament.models import Battle, League, Season, Tournament
from tickets import CANCEL, Event, Field, Setting, Status, TicketType

Inputs = Mapping[str, Any]

ELIGIBILITIES = tuple(Tournament.Eligibility.values)
STAGES, FORMATS = tuple(League.Stage.values), tuple(League.Format.values)
CANCELLED = Status("CANCELLED", "It, or something that it is part of, was cancelled.", final=True)

tournament = TicketType(
    "tournament",
    statuses=[
        Status("QUALIFYING", "Entry is open until both qualifying leagues end.", handled=True),
        Status("FINALS", "Entry is closed, and the final leagues are playing.", handled=True),
        Status("FINISHED", "Its results are totalled.", final=True),
        CANCELLED,
    ],
    subjects=Tournament.objects.all(),
    forecast=True,
    inputs=[
        Field("name"),
        Field("starts_at", "datetime"),
        Field("seasons", "number", optional=True),
        Field("eligibility", values=ELIGIBILITIES, optional=True),
        Field("min_rating", "number", optional=True),
    ],
    events=[Event(CANCEL)],
    children=["league"],
    create_permission="tournament.add_tournament",
)

league = TicketType(
    "league",
    statuses=[
        Status("SCHEDULED", "A qualifying league waits for its start date.", handled=True),
        Status("PLAYING", "Its seasons run one after another.", handled=True),
        Status("FINISHED", "All its seasons have ended.", final=True),
        CANCELLED,
    ],
    subjects=League.objects.select_related("tournament"),
    forecast=True,
    inputs=[Field("stage", values=STAGES), Field("format", values=FORMATS)],
    context=[
        Field("stage", "text", "Whether it is a qualifying league or a final.", STAGES),
        Field("starts_at", "datetime", "When the tournament's qualifying leagues start."),
        Field("seasons", "number", "How many seasons it runs."),
    ],
    events=[Event(CANCEL)],
    children=["season"],
    create_permission=None,
)

season = TicketType(
    "season",
    statuses=[
        Status("SELECTING", "Its entrants are being fixed.", handled=True),
        Status("SEEDING", "Its entrants are being put in order.", handled=True),
        Status("PAIRING", "A battle is being started for each pairing.", handled=True),
        Status("PLAYING", "It waits for all its battles.", handled=True),
        Status("FINISHED", "It is ranked, or had too few entrants to play.", final=True),
        CANCELLED,
    ],
    subjects=Season.objects.select_related("ticket", "league__tournament"),
    forecast=True,
    inputs=[Field("number", "number")],
    context=[
        Field("stage", "text", "That of its league.", STAGES),
        Field("format", "text", "That of its league.", FORMATS),
        Field("eligibility", "text", "Which check its tournament has chosen.", ELIGIBILITIES),
        Field("min_rating", "number", "The least rating that the check `rated` lets in."),
        Field(
            "candidates",
            "list",
            "While it is selecting, who might play, each with a name, a rating and member. "
            "For a final, best in qualifying first.",
        ),
        Field("entrants", "list", "The names of those who play, first seed first."),
    ],
    settings=[
        Setting("TOURNAMENT_FINALISTS", 4, "How many players reach each final.", "number"),
        Setting("TOURNAMENT_MELEE_SIZE", 4, "The players in a melee, before any extra.", "number"),
    ],
    events=[Event(CANCEL)],
    children=["battle"],
    create_permission=None,
)

battle = TicketType(
    "battle",
    statuses=[
        Status("WAITING", "It waits for its result.", handled=True),
        Status("FINISHED", "It has a winner, or no result came in time.", final=True),
        CANCELLED,
    ],
    subjects=Battle.objects.all(),
    forecast=True,
    inputs=[Field("players", "list")],
    settings=[Setting("BATTLE_RESULT_SECONDS", 86400, "How long a battle waits for its result.")],
    events=[Event("result", (Field("winner"),)), Event(CANCEL)],
    create_permission=None,
)


@tournament.creator
def new_tournament(inputs: Inputs, parent: Any) -> Tournament:
    return Tournament(**{name: value for name, value in inputs.items() if value is not None})


@league.creator
def new_league(inputs: Inputs, parent: Any) -> League:
    return League(tournament=parent.tournament, **inputs)


@season.creator
def new_season(inputs: Inputs, parent: Any) -> Season:
    return Season(league=parent.league, **inputs)


@battle.creator
def new_battle(inputs: Inputs, parent: Any) -> Battle:
    return Battle(season=parent.season, **inputs)


@league.context
def league_context(row: League) -> dict[str, Any]:
    event = row.tournament
    return {"stage": row.stage, "starts_at": event.starts_at, "seasons": event.seasons}


@season.context
def season_context(row: Season) -> dict[str, Any]:
    candidates = standings.candidates(row.league) if row.ticket.status == "SELECTING" else []
    return {
        "stage": row.league.stage,
        "format": row.league.format,
        "eligibility": row.league.tournament.eligibility,
        "min_rating": row.league.tournament.min_rating,
        "candidates": [
            {"name": p.name, "rating": p.rating, "member": p.member} for p in candidates
        ],
        "entrants": list(row.entrants.order_by("seed").values_list("player__name", flat=True)),
    }
