"""What the routes for any ticket cannot say: who fights in a battle, and who has won."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import mixins, serializers
from rest_framework.viewsets import GenericViewSet

from backend.examples.tournament.models import Battle, Player
from tickets.http import ApiMixin


class BattleSerializer(serializers.ModelSerializer[Battle]):
    season = serializers.CharField()

    class Meta:
        model = Battle
        fields = ("ticket", "season", "players")


class PlayerSerializer(serializers.ModelSerializer[Player]):
    class Meta:
        model = Player
        fields = ("name", "rating", "member", "points", "rank")


class WaitingBattles(ApiMixin, mixins.ListModelMixin, GenericViewSet[Battle]):
    """The tournament's battles that wait for a result."""

    serializer_class = BattleSerializer
    needs = {"*": "tournament.view_battle"}

    def get_queryset(self) -> QuerySet[Any]:
        battles = Battle.objects.select_related("season__league__tournament").order_by("id")
        own = battles.filter(season__league__tournament__ticket=self.kwargs["ticket"])
        return own.filter(ticket__status="WAITING")


class Players(ApiMixin, mixins.ListModelMixin, GenericViewSet[Player]):
    """Those who have entered the tournament, in that order."""

    serializer_class = PlayerSerializer
    needs = {"*": "tournament.view_player"}

    def get_queryset(self) -> QuerySet[Any]:
        return Player.objects.filter(tournament__ticket=self.kwargs["ticket"]).order_by("id")
