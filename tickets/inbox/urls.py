from django.urls import path

from tickets.inbox import listing, task

app_name = "inbox"
urlpatterns = [
    path("", listing.page, name="home"),
    path("<int:pk>/", task.page, name="task"),
]
