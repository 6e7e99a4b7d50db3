from django.core.exceptions import ValidationError

from backend.examples.tournament import standings
from backend.examples.tournament.models import (
    MAX_PLAYERS,
    Battle,
    Entrant,
    League,
    Player,
    Season,
    Tournament,
)
from backend.examples.tournament.ticket_types import battle, league, season, tournament
from tickets import BadArguments, Call, Field, Refused

RUN = "tournament.run"

for each in (tournament, league, season, battle):
    each.move(
        "end-cancelled",
        help="End it, because it was asked to cancel. Its children are then asked too.",
        capability=RUN,
        source=[name for name, status in each.statuses.items() if not status.final],
        target="CANCELLED",
        outcome="cancelled",
    )

tournament.move(
    "close-entry", help="Let no more enter.", capability=RUN, source="QUALIFYING", target="FINALS"
)


@tournament.action(
    "enter",
    permission="tournament.add_player",
    source="QUALIFYING",
    arguments=[Field("name"), Field("rating", "number"), Field("member", "boolean", optional=True)],
    refusals=["name_taken", "full"],
)
def enter(row: Tournament, call: Call) -> None:
    """Enter a player, for each qualifying season that has yet to start."""
    given = {name: value for name, value in call.arguments.items() if value is not None}
    given["rating"] = call.whole_number("rating")
    player = Player(tournament=row, **given)
    try:
        player.clean_fields()
    except ValidationError as error:
        said = (f"{name}: {' '.join(problems)}" for name, problems in error.message_dict.items())
        raise BadArguments("bad_arguments", " ".join(said)) from None
    if row.players.filter(name=player.name).exists():
        raise Refused("name_taken", f"{player.name} has entered already.")
    if row.players.count() >= MAX_PLAYERS:
        raise Refused("full", f"A tournament has {MAX_PLAYERS} players at most.")
    player.save()


@tournament.action("total", capability=RUN, source="FINALS", target="FINISHED", outcome="totalled")
def total(row: Tournament, call: Call) -> None:
    """Rank the finalists by their points in both finals. Qualifying points break a tie."""
    finals = standings.points_in(row.leagues.filter(stage=League.Stage.FINAL))
    qualifying = standings.points_in(row.leagues.filter(stage=League.Stage.QUALIFYING))
    finalists = standings.best_first(row.players.filter(pk__in=finals), finals, qualifying)
    for place, player in enumerate(finalists, 1):
        player.points, player.rank = finals[player.pk], place
    Player.objects.bulk_update(finalists, ["points", "rank"])


league.move(
    "start", help="Begin its first season.", capability=RUN, source="SCHEDULED", target="PLAYING"
)
league.move(
    "finish",
    help="End it, after its last season.",
    capability=RUN,
    source="PLAYING",
    target="FINISHED",
    outcome="played",
)


@season.action(
    "fix-entrants",
    capability=RUN,
    source="SELECTING",
    target="SEEDING",
    arguments=[Field("names", "list")],
)
def fix_entrants(row: Season, call: Call) -> None:
    """Make these players its entrants. Whoever enters later waits for the next season."""
    players = row.league.tournament.players.filter(name__in=call.arguments["names"])
    Entrant.objects.bulk_create(Entrant(season=row, player=player) for player in players)


season.move(
    "call-off",
    help="End it unplayed.",
    capability=RUN,
    source="SELECTING",
    target="FINISHED",
    outcome="too few entrants",
)


@season.action("seed", capability=RUN, source="SEEDING", target="PAIRING")
def seed(row: Season, call: Call) -> None:
    """Order its entrants by their points in the league so far, then by rating."""
    entrants = {each.player: each for each in row.entrants.select_related("player")}
    order = standings.best_first(entrants, standings.points_in([row.league]))
    for place, player in enumerate(order, 1):
        entrants[player].seed = place
    Entrant.objects.bulk_update(entrants.values(), ["seed"])


season.move(
    "play",
    help="Begin waiting for its battles.",
    capability=RUN,
    source="PAIRING",
    target="PLAYING",
)


@season.action("rank", capability=RUN, source="PLAYING", target="FINISHED", outcome="ranked")
def rank(row: Season, call: Call) -> None:
    """Rank its entrants by the points from its battles, then by seed."""
    points = standings.points_from(row.battles.exclude(winner="").values_list("winner", "players"))
    by_seed = row.entrants.select_related("player").order_by("seed")
    entrants = sorted(by_seed, key=lambda each: -points[each.player.name])
    for place, entrant in enumerate(entrants, 1):
        entrant.points, entrant.rank = points[entrant.player.name], place
    Entrant.objects.bulk_update(entrants, ["points", "rank"])


@battle.action(
    "record-winner",
    capability=RUN,
    source="WAITING",
    target="FINISHED",
    outcome="won",
    arguments=[Field("winner")],
    refusals=["not_a_player"],
)
def record_winner(row: Battle, call: Call) -> None:
    """End it with this winner."""
    if call.arguments["winner"] not in row.players:
        raise Refused("not_a_player", f"The winner must be one of {', '.join(row.players)}.")
    row.winner = call.arguments["winner"]


battle.move(
    "abandon",
    help="End it with no points for anyone.",
    capability=RUN,
    source="WAITING",
    target="FINISHED",
    outcome="no result",
)
