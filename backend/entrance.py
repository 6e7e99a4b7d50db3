"""The way in for every user. The admin's own login takes only staff."""

from django.contrib.auth import views as auth
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

log_in = auth.LoginView.as_view(next_page="home")
log_out = auth.LogoutView.as_view(next_page="login")


@login_required
def home(request: HttpRequest) -> HttpResponse:
    return redirect("admin:index" if request.user.is_staff else "tickets:inbox:home")
