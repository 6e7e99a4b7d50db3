from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils.html import format_html_join

from backend.examples.tournament.models import Battle, League, Season, Tournament
from backend.examples.tournament.ticket_types import tournament
from tickets.admin import SubjectAdmin
from tickets.engine import create


def _lines(rows: Any) -> str:
    """Players or entrants, with their place once they have one."""
    lines = (f"{r.rank}. {r}, points: {r.points}" if r.rank else str(r) for r in rows)
    return format_html_join("", "<div>{}</div>", ((line,) for line in lines))


@admin.register(Tournament)
class TournamentAdmin(SubjectAdmin):
    search_fields = ("name",)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("tournament.add_tournament")

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        return ("standings",) if obj else ()

    def standings(self, obj: Tournament) -> str:
        return _lines(obj.players.all())

    def save_model(self, request: HttpRequest, obj: Tournament, form: Any, change: bool) -> None:
        create(tournament, obj, by=request.user)


@admin.register(League, Battle)
class PartAdmin(SubjectAdmin):
    """Only their handlers write the parts of a tournament."""

    def __init__(self, model: Any, admin_site: Any) -> None:
        super().__init__(model, admin_site)
        self.search_name = {
            League: "{tournament__name}, {stage} {format}",
            Season: "{league__tournament__name}, {league__stage} {league__format}, season {number}",
            Battle: "{players} v",  # Words are found in any order.
        }[model]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_search_fields(self, request: HttpRequest) -> list[str]:
        above = {League: "", Season: "league__", Battle: "season__league__"}
        return [f"{above[self.model]}tournament__name"]

    def get_queryset(self, request: HttpRequest) -> Any:
        named_after = {League: "tournament", Season: "league__tournament", Battle: "ticket"}
        return super().get_queryset(request).select_related(named_after[self.model])


@admin.register(Season)
class SeasonAdmin(PartAdmin):
    readonly_fields = ("standings",)

    def standings(self, obj: Season) -> str:
        return _lines(obj.entrants.select_related("player"))
