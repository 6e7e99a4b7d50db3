"""The bundled project's login, which is not only for staff."""

import pytest
from django.contrib.auth.models import User

from tests.support.databases import on_sqlite

pytestmark = on_sqlite


@pytest.fixture
def log_in(database, client):
    def send(password="right", address="/login/", **more):
        form = {"username": "clerk", "password": password, **more}
        return client.post(address, form, follow=True)

    User.objects.create_user("clerk", password="right")
    return send


def test_the_front_page_leads_staff_to_the_desk_and_others_to_the_inbox(client, log_in):
    assert client.get("/").url == "/login/?next=/"
    page = log_in(next="https://elsewhere.example/")
    assert page.redirect_chain[-1][0] == "/inbox/" and 'action="/logout/"' in page.text
    assert client.get("/admin/").status_code == 302
    assert log_in(next="/inbox/?list=done").redirect_chain == [("/inbox/?list=done", 302)]

    User.objects.update(is_staff=True)
    desk = client.get("/", follow=True)
    assert desk.redirect_chain == [("/admin/", 302)] and 'href="/inbox/"' in desk.text
    assert client.post("/logout/").url == "/login/"
    assert client.get("/inbox/").status_code == 302


def test_wrong_passwords_at_either_login_count_towards_one_lockout(log_in, settings):
    settings.AXES_FAILURE_LIMIT = 3
    assert "correct username and password" in log_in("wrong").text
    assert log_in("wrong", "/admin/login/").status_code == 200
    assert [log_in("wrong").status_code, log_in().status_code] == [429, 429]
