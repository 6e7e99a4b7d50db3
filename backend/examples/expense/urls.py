from django.urls import path

from backend.examples.expense import views

app_name = "expense"
urlpatterns = [path("", views.claims, name="claims")]
