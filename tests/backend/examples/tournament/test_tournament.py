from collections import Counter
from datetime import timedelta

import pytest
from django.test import Client

from backend.examples.tournament.models import (
    MAX_PLAYERS,
    Battle,
    League,
    Player,
    Season,
    Tournament,
)
from backend.examples.tournament.ticket_types import tournament
from tests.support.backend import client_for, member_of
from tests.support.databases import on_postgres, on_sqlite
from tickets import Refused, Stale
from tickets.declaring import registry
from tickets.engine import act, create, send_event
from tickets.models import Pass, Ticket

RATINGS = {"ada": 1500, "bo": 1400, "cy": 1300, "di": 1200, "ed": 1100}


def enter(ticket, name, rating=1000, **more):
    act(ticket, "enter", by="test", arguments={"name": name, "rating": rating, **more})


def announce(usher, names="ada bo", **inputs):
    """It starts in an hour. Only bo and cy are members."""
    inputs = {"name": "Cup", "starts_at": usher.clock.now + timedelta(hours=1), **inputs}
    ticket = create(tournament, by="test", inputs=inputs)
    for name in names.split():
        enter(ticket, name, RATINGS[name], member=name in ("bo", "cy"))
    return ticket


def start(usher, names="ada bo", **inputs):
    ticket = announce(usher, names, **inputs)
    usher.skip(hours=1)
    return ticket


def waiting(**lookups):
    return list(Battle.objects.filter(ticket__status="WAITING", **lookups).order_by("pk"))


def report(battle, winner, id="1"):
    return send_event(battle.ticket_id, "result", id=id, by="arena", payload={"winner": winner})


def play(usher, **lookups):
    """The battles that wait now. Each is won by the last name in the alphabet, the worst rated."""
    for battle in waiting(**lookups):
        report(battle, max(battle.players))
    usher.run()


def seasons(stage="qualifying", format="one-on-one"):
    return Season.objects.filter(league__stage=stage, league__format=format).order_by("number")


def seeds(season):
    return " ".join(str(each) for each in season.entrants.order_by("seed"))


def outcomes(type):
    return Counter(Ticket.objects.filter(type=type).values_list("outcome", flat=True))


@on_postgres
def test_a_tournament_runs_from_entry_to_its_totals(usher, settings):
    settings.TOURNAMENT_FINALISTS = 3
    ticket = start(usher, "ada bo cy di", seasons=2)
    for _ in range(4):
        play(usher)
    assert usher.statuses(ticket) == ["QUALIFYING", "FINALS", "FINISHED"]
    assert [seeds(each) for each in seasons()] == ["ada bo cy di", "di cy bo ada"]
    assert seeds(seasons("final")[0]) == "bo cy di"
    assert seeds(seasons("final", "melee")[0]) == "ada bo di"
    assert list(Player.objects.values_list("rank", "name", "points")) == [
        *((1, "di", 8), (2, "cy", 2), (3, "bo", 0), (4, "ada", 0))
    ]
    assert (outcomes("league"), outcomes("season")) == ({"played": 4}, {"ranked": 8})
    assert outcomes("battle") == {"won": 2 * (6 + 1 + 3 + 1)}
    assert not Pass.objects.filter(ending="processing_error").exists()


@on_sqlite
def test_a_qualifying_league_waits_for_its_start_date(usher):
    announce(usher)
    usher.skip(minutes=59, seconds=59)
    assert [usher.why(each).code for each in League.objects.all()] == ["deferred"] * 2
    assert not Season.objects.exists()
    usher.skip(seconds=1)
    assert len(waiting()) == 2


@on_sqlite
def test_a_season_waits_for_every_battle_and_a_late_entry_for_the_next_season(usher):
    ticket = start(usher, "ada bo cy", seasons=2)
    enter(ticket, "di")
    *others, last = waiting(season__league__format="one-on-one")
    play(usher, pk__in=[each.pk for each in others])
    assert "2 of 3" in usher.why(seasons().get()).summary
    play(usher, pk=last.pk)
    assert [seeds(each) for each in seasons()] == ["ada bo cy", "cy bo ada di"]
    ranking = seasons()[0].entrants.values_list("rank", "player__name", "points")
    assert list(ranking) == [(1, "cy", 2), (2, "bo", 1), (3, "ada", 0)]


@on_sqlite
def test_entry_closes_only_when_both_qualifying_leagues_have_ended(usher):
    ticket = start(usher)
    play(usher, season__league__format="melee")
    enter(ticket, "just-in-time")
    assert League.objects.count() == 2
    play(usher)
    assert League.objects.count() == 4
    with pytest.raises(Stale, match="It is FINALS now"):
        enter(ticket, "too-late")


@on_sqlite
@pytest.mark.parametrize(
    ("eligibility", "entrants"),
    [("anyone", "ada bo cy di"), ("members", "bo cy"), ("rated", "ada bo")],
)
def test_each_tournament_chooses_its_eligibility_check(usher, eligibility, entrants):
    start(usher, "ada bo cy di", eligibility=eligibility, min_rating=1400)
    assert [seeds(each) for each in Season.objects.all()] == [entrants] * 2


@on_sqlite
def test_a_tournament_with_too_few_entrants_ends_with_no_winner(usher):
    ticket = start(usher, "ada bo", eligibility="members")
    assert (usher.ticket(ticket).status, outcomes("season")) == (
        "FINISHED",
        {"too few entrants": 4},
    )
    assert not Player.objects.exclude(rank=None).exists()


@on_sqlite
def test_melees_keep_the_top_seeds_apart_and_leave_nobody_alone(usher, settings):
    settings.TOURNAMENT_MELEE_SIZE = 2
    start(usher, "ada bo cy di ed")
    melees = waiting(season__league__format="melee")
    assert [str(each) for each in melees] == ["ada v cy v ed", "bo v di"]


@on_sqlite
def test_a_full_field_with_the_longest_names_gets_all_its_battles(usher):
    ticket = announce(usher, "")
    for number in range(MAX_PLAYERS):
        enter(ticket, f"{number:𠀀>40}")
    with pytest.raises(Refused, match="40 players at most"):
        enter(ticket, "one-more")
    usher.clock.advance(hours=1)
    usher.run(*(queue for queue in registry.queues() if queue != "battle:WAITING"))
    pairs = {frozenset(each.players) for each in seasons().get().battles.all()}
    assert len(pairs) == MAX_PLAYERS * (MAX_PLAYERS - 1) / 2


@on_sqlite
def test_a_bad_entry_says_what_is_wrong(usher, api):
    ticket = announce(usher)
    with pytest.raises(Refused, match="ada has entered already"):
        enter(ticket, "ada")
    names, ratings = (("name", "a b", 1), ("name", "x" * 41, 1)), (-1, 1200.5)
    for field, name, rating in (*names, *(("rating", "x", each) for each in ratings)):
        body = {"arguments": {"name": name, "rating": rating}}
        answer = api.post(f"tickets/{ticket.pk}/actions/enter/", body)
        assert (answer.status_code, answer.json()["detail"].split(":")[0]) == (400, field)
    assert Player.objects.count() == 2


@on_sqlite
def test_a_bad_tournament_says_what_is_wrong(api):
    good = {"name": "Cup", "starts_at": "2030-05-01T09:00:00Z", "seasons": 2.0}
    for field, value in (
        *(("seasons", 0), ("seasons", 2.5), ("min_rating", 0.5)),
        *(("starts_at", "9999-12-31T23:00:00-02:00"), ("starts_at", "0001-01-01T00:00:00+01:00")),
    ):
        answer = api.post("tickets/", {"type": "tournament", "inputs": good | {field: value}})
        assert answer.status_code == 400
        assert answer.json()["detail"].startswith(field)
    assert api.post("tickets/", {"type": "tournament", "inputs": good}).status_code == 201


@on_sqlite
def test_a_battle_passes_over_a_wrong_winner_and_takes_one_result(usher):
    start(usher)
    battle = waiting()[0]
    report(battle, "nobody")
    usher.skip(minutes=1)
    assert usher.why(battle).code == "waiting_for_event"
    assert [report(battle, "bo", id="2"), report(battle, "ada", id="2")] == ["waiting", "duplicate"]
    usher.run()
    assert report(battle, "ada", id="3") == "late"
    assert Battle.objects.get(pk=battle.pk).winner == "bo"


@on_sqlite
def test_battles_with_no_result_score_nothing_and_hold_up_nobody(usher):
    ticket = start(usher)
    usher.skip(days=2)
    assert (usher.ticket(ticket).outcome, outcomes("battle")) == ("totalled", {"no result": 4})
    assert list(Player.objects.values_list("name", "points")) == [("ada", 0), ("bo", 0)]


@on_postgres
def test_cancelling_a_tournament_cancels_all_that_is_unfinished_below_it(usher):
    ticket = start(usher, "ada bo cy", seasons=2)
    play(usher, pk=waiting(season__league__format="one-on-one")[0].pk)
    send_event(ticket, "cancel", id="1", by="test")
    usher.run()
    assert usher.statuses(ticket) == ["QUALIFYING", "CANCELLED"]
    assert outcomes("league") == outcomes("season") == {"cancelled": 2}
    assert outcomes("battle") == {"won": 1, "cancelled": 3}


@on_sqlite
def test_cancelling_one_league_spares_the_rest_of_the_tournament(usher):
    ticket = start(usher)
    send_event(League.objects.get(format="melee").ticket, "cancel", id="1", by="test")
    usher.run()
    play(usher), play(usher)
    assert usher.ticket(ticket).children["outcomes"] == {"cancelled": 1, "played": 3}
    assert usher.ticket(ticket).outcome == "totalled"


@on_sqlite
def test_an_operator_adds_a_tournament_and_an_application_follows_it(usher):
    operator = Client()
    operator.force_login(member_of("Operator"))
    form = {"name": "<Cup>", "seasons": 1, "eligibility": "anyone", "min_rating": 0}
    form |= {"starts_at_0": "2030-01-07", "starts_at_1": "09:00"}
    operator.post("/admin/tournament/tournament/add/", form)
    ticket, api = Tournament.objects.get().ticket_id, client_for(member_of("Application"))
    for name in ("ada", "bo"):
        api.post(f"tickets/{ticket}/actions/enter/", {"arguments": {"name": name, "rating": 1}})
    usher.run()
    root = f"http://testserver/examples/tournament/{ticket}"
    assert [b["players"] for b in api.get(f"{root}/battles/").json()["results"]] == [
        ["ada", "bo"]
    ] * 2
    play(usher), play(usher)
    assert [p["rank"] for p in api.get(f"{root}/players/").json()["results"]] == [2, 1]
    assert client_for(member_of()).get(f"{root}/players/").status_code == 403
    for model in (Tournament, League, Season, Battle):
        pages = f"/admin/tournament/{model._meta.model_name}/"
        assert operator.get(pages).status_code == 200
        page = operator.get(f"{pages}{model.objects.first().pk}/change/").text
        assert "&lt;Cup&gt;" in page
        assert ("1. bo, points: " in page) == (model in (Tournament, Season))
