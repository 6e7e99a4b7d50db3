"""The bundled project's defaults: HTTPS, sizes and logins."""

from datetime import timedelta

import pytest
import time_machine
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured
from django.test import Client
from django.utils import timezone

from backend import environment
from backend.guards import MAX_BODY_BYTES
from tests.support.databases import on_sqlite
from tickets import links

HOST, LOGIN = "usher.example.org", "/admin/login/"


@pytest.fixture
def public(settings):
    settings.ALLOWED_HOSTS = [HOST, *settings.ALLOWED_HOSTS]
    return Client(headers={"Host": HOST})


@pytest.fixture
def log_in(database):
    User.objects.create_user("staff", password="right", is_staff=True)

    def log_in(password, address="192.0.2.1", **headers):
        form = {"username": "staff", "password": password}
        return Client(REMOTE_ADDR=address, headers=headers).post(LOGIN, form).status_code

    return log_in


@on_sqlite
def test_a_public_name_gets_https_with_hsts_and_secure_cookies(database, public):
    assert public.get(LOGIN)["Location"] == f"https://{HOST}{LOGIN}"
    page = public.get(LOGIN, secure=True)
    assert page["Strict-Transport-Security"].startswith("max-age=31536000")
    assert page.cookies["csrftoken"]["secure"]


@on_sqlite
@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1:8000", "[::1]:8000"])
def test_loopback_does_without_https(database, host):
    page = Client(headers={"Host": host}).get(LOGIN)
    assert page.status_code == 200
    assert not page.wsgi_request.is_secure()
    assert not page.cookies["csrftoken"]["secure"]
    assert "Strict-Transport-Security" not in page


def test_a_proxy_that_was_not_declared_gets_a_message_and_no_endless_redirect(public):
    answer = public.get(LOGIN, headers={"X-Forwarded-Proto": "https"})
    assert answer.status_code == 400
    assert "USHER_PROXY_COUNT" in answer.json()["detail"]


def test_a_worker_on_a_private_network_is_not_redirected(public):
    assert public.post("/api/v1/handler/claims/").json()["code"] == "missing_key"


@pytest.mark.parametrize("path", [LOGIN, "/editor/token/", "/confirm/x/", "/api/v1/orders/", "/x"])
def test_a_body_that_is_too_large_or_of_no_stated_size_is_refused_unread(client, path):
    large = client.generic("POST", path, "x", CONTENT_LENGTH=str(MAX_BODY_BYTES + 1))
    chunked = client.generic("POST", path, headers={"Transfer-Encoding": "chunked"})
    assert (large.status_code, large.json()["code"]) == (413, "too_large")
    assert (chunked.status_code, chunked.json()["code"]) == (411, "length_required")


def test_ten_wrong_passwords_lock_one_address_for_a_quarter_of_an_hour(log_in):
    start = timezone.now()
    with time_machine.travel(start, tick=False) as clock:
        assert [log_in("wrong") for _ in range(10)] == [200] * 9 + [429]
        assert log_in("right") == 429
        assert log_in("right", **{"X-Forwarded-For": "192.0.2.9"}) == 429
        assert log_in("right", "192.0.2.2") == 302
        clock.shift(timedelta(minutes=14))
        assert log_in("wrong") == 429
        clock.shift(timedelta(minutes=2))
        assert log_in("right") == 302


@on_sqlite
def test_behind_a_proxy_only_the_address_that_it_adds_counts(log_in, settings):
    settings.USHER_PROXY_COUNT = 1
    for number in range(10):
        log_in("wrong", "127.0.0.1", **{"X-Forwarded-For": f"192.0.2.{number}, 198.51.100.1"})
    assert log_in("right", "127.0.0.1", **{"X-Forwarded-For": "198.51.100.1"}) == 429
    assert log_in("right", "127.0.0.1", **{"X-Forwarded-For": "198.51.100.2"}) == 302


@on_sqlite
def test_code_with_no_request_can_still_check_a_password(log_in, client):
    assert client.login(username="staff", password="right")
    assert not client.login(username="staff", password="wrong")


def test_a_confirmation_link_that_fails_leaves_no_token_in_the_log(monkeypatch, caplog):
    monkeypatch.setattr(links.signing, "loads", lambda *_, **__: 1 / 0)
    token = "the-links-own-secret"
    assert Client(raise_request_exception=False).get(f"/confirm/{token}/").status_code == 500
    assert "/confirm/(secret)" in caplog.text
    assert token not in caplog.text


def test_the_public_url_names_a_host_and_an_origin(monkeypatch):
    monkeypatch.setenv("USHER_PUBLIC_URL", " https://Usher.example.org:8443/ ")
    assert environment.public_origins() == [f"https://{HOST}:8443"]
    assert HOST in environment.allowed_hosts()


@pytest.mark.parametrize(
    ("name", "value"), [("USHER_PUBLIC_URL", HOST), ("USHER_PROXY_COUNT", "yes")]
)
def test_a_wrong_variable_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(ImproperlyConfigured, match=name):
        environment.public_origins(), environment.proxy_count()
