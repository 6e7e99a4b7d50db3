from django.apps import apps
from django.contrib import admin
from django.urls import include, path, re_path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerView

from backend import entrance, example_apps, staff  # noqa: F401 (importing staff registers its admin pages)
from tickets.http import no_such_route

urlpatterns = [
    path("", entrance.home, name="home"),
    path("login/", entrance.log_in, name="login"),
    path("logout/", entrance.log_out, name="logout"),
    path("admin/", admin.site.urls),
    path("api/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/docs/", SpectacularSwaggerView.as_view(url_name="schema")),
    path("api/v1/", include("backend.orders.urls")),
    *(
        path(f"examples/{name}/", include(module))
        for name, module in example_apps.modules("urls").items()
        if apps.is_installed(module.removesuffix(".urls"))
    ),
    path("", include("tickets.urls")),
    re_path(r"^api/v1/", no_such_route),
]
