from django.urls import path

from backend.examples.accounts import views
from backend.examples.accounts.bounces import Bounces

app_name = "accounts"
urlpatterns = [
    path("", views.home, name="home"),
    path("sign-up/", views.sign_up, name="sign-up"),
    path("check-mail/", views.check_mail, name="check-mail"),
    path("log-in/", views.log_in, name="log-in"),
    path("log-out/", views.log_out, name="log-out"),
    path("keep-address/", views.keep_address, name="keep-address"),
    path("greeting/", views.send_greeting, name="greeting"),
    path("bounces/", Bounces.as_view({"post": "create"})),
]
