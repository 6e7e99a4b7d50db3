from django.contrib import admin
from django.urls import include, path, re_path

from tickets.http import no_such_route

urlpatterns = [
    path("back-office/", admin.site.urls),
    path("flows/", include("tickets.urls")),
    path("flows/api/v1/", include("backend.orders.urls")),
    re_path("^flows/api/v1/", no_such_route),
]
