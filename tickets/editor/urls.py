from django.urls import include, path

from tickets.editor import (
    api,
    drafts_api,
    pages,
    revision_pages,
    simulation_api,
    version_pages,
    versions_api,
)

queue_routes = [
    path("", pages.edit, name="edit"),
    path("draft/", drafts_api.draft),
    path("theirs/", drafts_api.theirs),
    path("replace/", drafts_api.replace),
    path("set-aside/", drafts_api.set_aside),
    path("difference/", drafts_api.difference),
    path("presence/", drafts_api.present),
    path("leave/", drafts_api.leave),
    path("revisions/", drafts_api.list_revisions),
    path("revisions/before/<int:pk>/", drafts_api.list_revisions),
    path("save/", drafts_api.save),
    path("check/", api.check),
    path("import/", drafts_api.read_file),
    path("tickets/", simulation_api.tickets),
    path("tickets/<int:pk>/", simulation_api.ticket),
    path("try/", simulation_api.try_out),
    path("scenarios/", simulation_api.explore),
    path("checks/", simulation_api.survey),
    path("examples/", simulation_api.check_examples),
    path("pin/", simulation_api.pin_trial),
    path("replay/", simulation_api.replay_step),
    path("preview/", api.preview),
    path("publish/", api.publish),
    path("roll-back/", versions_api.roll_back),
    path("roll-back/preview/", versions_api.preview_rollback),
    path("withdraw/", versions_api.withdraw),
    path("withdraw/preview/", versions_api.preview_withdrawal),
    path("history/", versions_api.history),
]

app_name = "editor"
urlpatterns = [
    path("", pages.home, name="home"),
    path("token/", api.token, name="token"),
    path("handlers/<str:queue>/", include(queue_routes)),
    path("versions/<int:pk>/", pages.version, name="version"),
    path("versions/<int:pk>/export/", version_pages.export, name="export-version"),
    path("handlers/<str:queue>/compare/", version_pages.compare, name="compare"),
    path("revisions/<int:pk>/", revision_pages.revision, name="revision"),
    path("passes/<int:pk>/", pages.drawn_pass, name="pass"),
    path("passes/<int:pk>/path/", simulation_api.path, name="path"),
    path("passes/<int:pk>/pin/", simulation_api.pin_pass),
]
