from io import StringIO

import pytest
from django.contrib.auth.models import Permission, User
from django.core.management import CommandError, call_command
from django.test import Client
from rest_framework.authtoken.models import Token

from backend.dev.accounts import ensure_token
from tests.support.backend import JsonClient, client_with_key, member_of
from tests.support.databases import on_sqlite
from tickets.engine import keys
from tickets.models import ApplicationToken
from tickets.operations.doctor.tokens import warnings

PAGE = "/admin/tickets/applicationtoken/"


@pytest.fixture
def shopfront(database, clock):
    return member_of("Application", "Operator", name="shopfront")


def command(*arguments):
    out = StringIO()
    call_command("tokens", *arguments, stdout=out, stderr=StringIO())
    return out.getvalue().removesuffix("\n")


def new(*options):
    return command("create", "--user=shopfront", *options)


def answer(secret):
    response = JsonClient(f"Token {secret}").get("tickets/")
    return response.json().get("code", response.status_code)


def test_a_token_works_as_its_user_and_is_not_stored(shopfront):
    secret = new()
    assert answer(secret) == 200
    assert (
        Client().get("/metrics", headers={"Authorization": f"Bearer {secret}"}).status_code == 200
    )
    assert secret.partition(".")[2] not in f"{ApplicationToken.objects.values()} {command('list')}"
    for wrong in (secret[:-1], secret[:8], f"{secret}\0", "\0", keys.create_key("worker")[1]):
        assert answer(wrong) == "authentication_failed"
    assert client_with_key(secret).post("schedule/", {"worker": "w"}).status_code == 401


@on_sqlite
def test_a_token_ends_by_time_by_revocation_or_with_its_user(shopfront, clock):
    brief, revoked, lasting = new("--days=1"), new(), new()
    command("revoke", revoked[:8])
    assert answer(brief) == 200
    clock.advance(days=1, seconds=1)
    assert [*map(answer, (brief, revoked, lasting))] == ["expired_token", "revoked_token", 200]
    assert f"{revoked[:8]}\tshopfront\ttoken\trevoked" in command("list", "--user=shopfront")
    User.objects.update(is_active=False)
    assert answer(lasting) == "authentication_failed"
    with pytest.raises(CommandError, match="not active"):
        new()


@on_sqlite
def test_a_mistake_makes_no_token(shopfront):
    for option in ("--user=nobody", "--days=0", f"--days={10**20}", "--name=", "--name=a\tb"):
        with pytest.raises(CommandError):
            new(option)
    with pytest.raises(CommandError, match="No token"):
        command("revoke", "unknown")
    assert not ApplicationToken.objects.exists()


@on_sqlite
def test_the_hosts_own_tokens_work_and_the_doctor_points_them_out(shopfront):
    new()
    assert warnings() == []
    clear = Token.objects.create(user=shopfront).key
    new("--days=2")
    stored, expiring = warnings()
    assert "in clear, for shopfront." in stored.text and "expires" in expiring.text
    assert answer(clear) == 200


@on_sqlite
def test_only_a_superuser_adds_a_token_for_somebody_else(shopfront):
    clerk, browser = member_of("Operator"), Client()
    browser.force_login(clerk)

    def add(user):
        return browser.post(f"{PAGE}add/", {"user": user.pk, "name": "script"})

    assert add(clerk).status_code == 403
    clerk.user_permissions.add(Permission.objects.get(codename="add_applicationtoken"))
    assert "user" in add(shopfront).context["adminform"].form.errors
    [(token, secret)] = add(clerk).context["secrets"]
    browser.post(f"{PAGE}{token.pk}/change/", {"user": shopfront.pk, "name": "renamed"})
    assert ApplicationToken.objects.values_list("user", "name").get() == (clerk.pk, "renamed")
    assert answer(secret) == 200 and secret not in browser.get(PAGE).text
    browser.post(PAGE, {"action": "revoke", "_selected_action": token.pk})
    assert answer(secret) == "revoked_token"

    User.objects.filter(pk=clerk.pk).update(is_superuser=True)
    assert add(shopfront).context["secrets"][0][0].user == shopfront


@on_sqlite
def test_dev_keeps_its_token_while_it_works_even_one_of_a_released_folder(database):
    secret = ensure_token()
    assert (ensure_token(secret), Token.objects.count()) == (secret, 0)
    command("revoke", secret)
    assert answer(ensure_token(secret)) == 200
    released = Token.objects.create(user=User.objects.get()).key
    assert ensure_token() == ensure_token(released) == released
