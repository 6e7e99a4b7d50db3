"""Who may do what."""

import pytest
from django.test import Client

from tests.support import publishing
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.orders import DECLINED_QUEUE, passes_of
from tests.tickets.editor.conftest import Author, declined
from tickets.editor import urls
from tickets.models import Version
from tickets.publishing import versions

pytestmark = on_sqlite

ROUTES = [str(each.pattern).replace("<int:pk>", "1").rstrip("/") for each in urls.queue_routes[1:]]


def test_an_author_without_the_right_cannot_publish_by_any_route(database):
    second = publishing.publish(declined("second"), name="declined")
    author, count = Author(member_of("Handler author")), Version.objects.count()
    body = {"workspace": declined().replace("second", "third"), "number": 1, "active": 2}
    body |= {"revision": 0, "base": 2, "tab": "a"}
    statuses = {route: author.post(route, **body).status_code for route in ROUTES}
    assert (statuses["save"], statuses["publish"], statuses["roll-back"]) == (200, 403, 403)
    assert statuses["withdraw"] == 403
    for page in ("version/add", f"version/{second.pk}/change", f"version/{second.pk}/delete"):
        assert author.client.post(f"/admin/tickets/{page}/", body).status_code == 403
    assert author.client.post(f"/admin/tickets/queue/{DECLINED_QUEUE}/change/").status_code == 403
    assert (versions.active(DECLINED_QUEUE), Version.objects.count()) == (second, count)

    publisher = Author(member_of("Publisher"))
    assert publisher.post("publish", **body).json() == {"number": 3}


def test_no_route_serves_a_stranger_or_staff_who_are_not_authors(database):
    support, stranger = Author(member_of("Support")), Author(member_of("Publisher"))
    stranger.client.logout()
    for route in ROUTES:
        for who, status in ((support, 403), (stranger, 401)):
            assert {who.get(route).status_code, who.post(route).status_code} == {status, 405}
    assert support.client.get(support.root).status_code == 403
    assert stranger.client.get("/editor/").url == "/admin/login/?next=/editor/"


def test_a_write_needs_the_csrf_token(publisher):
    cookies, publisher.client = publisher.client.cookies, Client(enforce_csrf_checks=True)
    publisher.client.cookies = cookies
    assert publisher.post("publish", workspace=declined("x"), active=1).status_code == 403


def test_support_follows_a_pass_to_its_path_and_changes_nothing(shop, worker):
    order = shop.assigned()
    shop.set_active(False)
    shop.by_provider(order, "decline")
    worker.drain()
    client, row = Author(member_of("Support")).client, passes_of(order)[-1]
    link = f"/editor/passes/{row.pk}/"
    assert link in client.get(f"/admin/orders/order/{order.pk}/change/").text
    assert "Open the draft" not in client.get(link).text
    drawn = client.get(f"{link}path/").json()
    assert drawn["path"][-5:] == ["reason", "return", "set_close_at", "if_due", "recheck"]
    assert client.get("/admin/tickets/draft/").url == "/editor/"
    assert f"/editor/versions/{row.version_id}/" in client.get("/editor/").text
    assert Author(member_of()).client.get(link).status_code == 403


@pytest.mark.parametrize("page", ["", f"handlers/{DECLINED_QUEUE}/", "versions/1/"])
def test_only_the_pages_own_scripts_may_run(publisher, page):
    policy = publisher.client.get(f"/editor/{page}")["Content-Security-Policy"]
    rules = dict(rule.split(" ", 1) for rule in policy.split("; "))
    assert rules["default-src"] == "'none'"
    assert rules["script-src"].startswith("'nonce-") and " " not in rules["script-src"]
