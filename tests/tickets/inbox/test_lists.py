from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from tests.support.databases import on_sqlite
from tickets import engine
from tickets.inbox import listing
from tickets.worklist import lists

pytestmark = on_sqlite


def test_each_list_has_its_own_tasks_with_the_soonest_due_first(purchases, visit):
    later, sooner, offered = purchases.new(), purchases.new(), purchases.new("APPROVED")
    done = purchases.new()
    engine.set_due(sooner, timezone.now() - timedelta(hours=3), by="test")
    engine.act(done, "approve", by=purchases.manager)

    page = visit(purchases.manager)
    assert page.tasks == [sooner.pk, later.pk, offered.pk]
    assert page.text.count("Overdue by 3 hours") == 1 and "Due in 2 days" in page.text
    assert "To do 3 Mine 2 My groups 1 Done by me" in page.text
    found = {name: page.visitor.open(list=name).tasks for name in ("mine", "groups", "done")}
    assert found == {"mine": [sooner.pk, later.pk], "groups": [offered.pk], "done": [done.pk]}
    assert page.visitor.open(due="overdue").tasks == [sooner.pk]
    assert page.visitor.open(status="APPROVED").tasks == [offered.pk]
    assert "Nothing to do" in visit(purchases.outsider, list="others").text
    assert visit(purchases.lead, list="others", person="manager").tasks == [sooner.pk, later.pk]


def test_paging_keeps_the_search(purchases, visit, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 1)
    first, _, second = (purchases.new(item=item) for item in ("R&D lamp", "Desk", "R&D chair"))
    page = visit(purchases.manager, q="r&d")
    following = page.follow("Next page")
    assert (page.tasks, following.tasks) == ([first.pk], [second.pk])
    assert "Next page" not in following.text and following.follow("First page").tasks == [first.pk]


@pytest.mark.parametrize(
    ("query", "way_out"), [({"cursor": "x"}, "First page"), ({"q": "a\0"}, "Show all")]
)
def test_a_bad_search_or_cursor_is_explained(purchases, visit, query, way_out):
    page = visit(purchases.manager, **query)
    assert page.status == 400 and 'role="alert"' in page.html and way_out in page.text


def test_a_search_that_has_not_reached_the_oldest_steps_says_so(purchases, visit, monkeypatch):
    monkeypatch.setattr(lists, "STEPS_A_PAGE", 1)
    lamp, desk = purchases.new(item="Lamp"), purchases.new()
    for ticket in (lamp, desk):
        engine.act(ticket, "approve", by=purchases.manager)
    page = visit(purchases.manager, list="done", q="lamp")
    assert "Older tasks are on the next page" in page.text
    assert page.follow("Next page").tasks == [lamp.pk]


def test_a_filter_that_is_no_choice_any_more_still_shows(purchases, visit):
    purchases.new()
    page = visit(purchases.manager, group="Gone")
    assert page.tasks == [] and '<option value="Gone" selected>' in page.html


def test_times_are_in_the_projects_zone_for_the_user_or_else_in_the_browsers(purchases, visit):
    purchases.new()
    page = visit(purchases.manager)
    visitor = page.visitor
    assert " UTC</time>" in page.html
    for cookie, name in {"Asia/Tokyo": "JST", "../x": "UTC", "Asia": "UTC", "No": "UTC"}.items():
        visitor.client.cookies["usher_zone"] = cookie
        assert f" {name}</time>" in visitor.open().html
    visitor.client.cookies["usher_zone"] = "Asia/Tokyo"
    with timezone.override("Asia/Kolkata"):
        assert " IST</time>" in visitor.open().html


def test_every_page_needs_the_projects_login_and_is_never_cached(purchases, visit, settings):
    settings.LOGIN_URL = "/sso/"
    pk = purchases.new().pk
    for address in ("", "next/", "hand-over/", f"{pk}/", f"{pk}/reassign/", "999/"):
        assert Client().get(f"/inbox/{address}").url == f"/sso/?next=/inbox/{address}"
        assert "no-store" in visit(purchases.manager, address).response["Cache-Control"]


def test_a_project_overrides_the_base_and_a_row(purchases, visit, settings, tmp_path):
    (folder := tmp_path / "usher/inbox").mkdir(parents=True)
    (folder / "base.html").write_text(
        '{% extends "usher/inbox/layout.html" %}{% block brand %}Acme approvals{% endblock %}'
    )
    (folder / "list.html").write_text(
        '{% extends "usher/inbox/list.html" %}{% block row %}Buy a {{ item.title }}{% endblock %}'
    )
    settings.TEMPLATES = [settings.TEMPLATES[0] | {"DIRS": [tmp_path]}]
    ticket = purchases.new()
    page = visit(purchases.manager)
    assert "Acme approvals" in page.text and "Buy a Desk" in page.text
    assert "Acme approvals" in page.visitor.open(ticket).text
