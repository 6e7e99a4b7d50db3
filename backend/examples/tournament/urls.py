from django.urls import re_path

from backend.examples.tournament import api

urlpatterns = [
    re_path(r"^(?P<ticket>[0-9]{1,18})/battles/$", api.WaitingBattles.as_view({"get": "list"})),
    re_path(r"^(?P<ticket>[0-9]{1,18})/players/$", api.Players.as_view({"get": "list"})),
]
