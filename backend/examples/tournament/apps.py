from django.apps import AppConfig

_LOOK = [f"tournament.view_{m}" for m in ("tournament", "player", "league", "season", "battle")]


class TournamentConfig(AppConfig):
    name = "backend.examples.tournament"
    default_auto_field = "django.db.models.BigAutoField"

    usher_groups = {
        "Support": _LOOK,
        "Operator": [*_LOOK, "tournament.add_tournament"],
        "Application": [*_LOOK, "tournament.add_tournament", "tournament.add_player"],
    }

    def ready(self) -> None:
        # Importing them declares the actions.
        from backend.examples.tournament import actions  # noqa: F401
