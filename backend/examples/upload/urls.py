from django.urls import path

from backend.examples.upload import views

app_name = "upload"
urlpatterns = [
    path("", views.start, name="start"),
    path("sample/", views.sample, name="sample"),
    path("<uuid:pk>/", views.show, name="show"),
]
