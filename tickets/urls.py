"""Include these in a project's routes, at the root or under a prefix."""

from django.conf import settings
from django.urls import include, path
from rest_framework.routers import SimpleRouter

from tickets import links
from tickets.http import handler
from tickets.http.reports import ReportViewSet
from tickets.http.tasks import AssignmentViewSet, TaskViewSet
from tickets.http.tickets import TicketViewSet
from tickets.operations import health, metrics

# A project may have had pages of its own at `inbox/` before it had Usher's.
INBOX = getattr(settings, "USHER_INBOX_PATH", "inbox").strip("/")

router = SimpleRouter()
router.register("tickets", TicketViewSet)
router.register("tasks", TaskViewSet, basename="task")
router.register("tickets", AssignmentViewSet, basename="assignment")
router.register("reports", ReportViewSet, basename="report")

handler_routes = [
    *(path(f"{name}/", view, name=name) for name, view in handler.BATCH_VIEWS.items()),
    path("calendars/<int:edition>/", handler.CalendarView.as_view()),
    path("versions/<int:pk>/", handler.VersionView.as_view()),
    path("tickets/<int:pk>/context/", handler.ContextView.as_view()),
    path("tickets/<int:pk>/actions/<str:name>/", handler.ActionView.as_view()),
]

app_name = "tickets"
urlpatterns = [
    path("editor/", include("tickets.editor.urls")),
    path(f"{INBOX}/", include("tickets.inbox.urls")),
    path("api/v1/handler/", include(handler_routes)),
    path("api/v1/", include(router.urls)),
    path("confirm/<str:token>/", links.confirm, name="confirm"),
    path("healthz", health.healthz),
    path("metrics", metrics.MetricsView.as_view()),
]
