"""Who is ahead of whom."""

from collections import Counter
from collections.abc import Iterable

from django.db.models import Sum

from backend.examples.tournament.models import Entrant, League, Player


def points_in(leagues: Iterable[League]) -> dict[int, int]:
    """By player id, for each who has been in a season of these leagues."""
    entrants = Entrant.objects.filter(season__league__in=leagues).order_by()
    return dict(entrants.values_list("player").annotate(Sum("points")))


def best_first(players: Iterable[Player], *tables: dict[int, int]) -> list[Player]:
    """By each table of points in turn, then by rating, then by who entered first."""
    return sorted(players, key=lambda p: (*(-t.get(p.pk, 0) for t in tables), -p.rating, p.pk))


def candidates(league: League) -> list[Player]:
    """Who may be in the league's next season. For a final, those who played in its qualifying
    league, as they stand in it."""
    players = league.tournament.players.all()
    if league.stage == League.Stage.QUALIFYING:
        return list(players)
    leagues = league.tournament.leagues
    table = points_in(leagues.filter(stage=League.Stage.QUALIFYING, format=league.format))
    return best_first(players.filter(pk__in=table), table)


def points_from(battles: Iterable[tuple[str, list[str]]]) -> Counter[str]:
    """By name, from each winner and who fought. A win is worth a point for each opponent."""
    points: Counter[str] = Counter()
    for winner, players in battles:
        points[winner] += len(players) - 1
    return points
