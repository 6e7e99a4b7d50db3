from django.urls import path

from tickets.inbox import handing, listing, task

app_name = "inbox"
urlpatterns = [
    path("", listing.page, name="home"),
    path("next/", listing.next_task, name="next"),
    path("hand-over/", handing.hand_over, name="hand-over"),
    path("<int:pk>/", task.page, name="task"),
    path("<int:pk>/reassign/", handing.reassign, name="reassign"),
]
