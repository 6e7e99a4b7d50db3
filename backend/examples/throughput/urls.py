from django.urls import path

from backend.examples.throughput.api import Reports

urlpatterns = [
    path("reports/", Reports.as_view({"get": "list"})),
    path("schedules/", Reports.as_view({"post": "start"})),
]
