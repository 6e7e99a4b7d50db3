from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import rotate_token
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from backend.examples.accounts import services
from backend.examples.accounts.forms import EmailChangeForm, LogInForm, SignUpForm
from backend.examples.accounts.models import Account
from backend.examples.accounts.ticket_types import UNSENT

# Never Django's own login, which the admin and the editor read.
ACCOUNT, SIGNED_UP = "examples.account", "examples.signed_up"


def _logged_in(view: Callable[[HttpRequest, Account], HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def guarded(request: HttpRequest) -> HttpResponse:
        account = Account.objects.filter(pk=request.session.get(ACCOUNT, 0)).first()
        return view(request, account) if account else redirect("accounts:log-in")

    return never_cache(guarded)


def _posted(request: HttpRequest) -> Any:
    return request.POST if request.method == "POST" else None


def sign_up(request: HttpRequest) -> HttpResponse:
    """The answer is the same if the address has an account. Only its mailbox learns that."""
    form = SignUpForm(_posted(request))
    if form.is_valid():
        request.session[SIGNED_UP] = services.sign_up(**form.cleaned_data).email
        return redirect("accounts:check-mail")
    return render(request, "accounts/sign_up.html", {"title": "Sign up", "form": form})


def check_mail(request: HttpRequest) -> HttpResponse:
    if not (email := request.session.get(SIGNED_UP)):
        return redirect("accounts:sign-up")
    return render(request, "accounts/check_mail.html", {"title": "Check your mail", "email": email})


def log_in(request: HttpRequest) -> HttpResponse:
    form = LogInForm(_posted(request))
    if form.is_valid():
        request.session.cycle_key()
        request.session[ACCOUNT] = form.account.pk
        rotate_token(request)
        return redirect("accounts:home")
    return render(request, "accounts/log_in.html", {"title": "Log in", "form": form})


@require_POST
def log_out(request: HttpRequest) -> HttpResponse:
    request.session.pop(ACCOUNT, None)
    return redirect("accounts:log-in")


@_logged_in
def home(request: HttpRequest, account: Account) -> HttpResponse:
    form = EmailChangeForm(account, _posted(request))
    if form.is_valid():
        services.change_email(account, form.cleaned_data["email"])
        return redirect("accounts:home")
    context = {
        "title": f"Hello, {account.nickname}",
        "account": account,
        "form": form,
        "change": account.changes.select_related("ticket").last(),
        "unsent": account.notices.filter(ticket__status=UNSENT).count(),
        "sent": account.notices.exclude(ticket__status=UNSENT).count(),
    }
    return render(request, "accounts/home.html", context)


@require_POST
@_logged_in
def keep_address(request: HttpRequest, account: Account) -> HttpResponse:
    services.withdraw_changes(account, "Its owner chose to keep the old address.")
    return redirect("accounts:home")


@require_POST
@_logged_in
def send_greeting(request: HttpRequest, account: Account) -> HttpResponse:
    services.notify(account, "Greetings", f"Hello, {account.nickname}. You asked for this mail.")
    return redirect("accounts:home")
