"""Tests that run in this project's own process, which test_strict_site.py starts."""

import re
from datetime import timedelta

import psycopg
import pytest
from django.conf import settings as django_settings
from django.contrib.auth.models import Group, Permission
from django.core.management import call_command
from django.db import connection
from django.test import Client, override_settings
from django.urls import get_resolver, set_script_prefix
from django.utils import timezone
from playwright.sync_api import expect
from rest_framework.exceptions import ValidationError
from rest_framework.serializers import as_serializer_error

from tests.support.databases import connect_to
from tests.support.editor import Editor, log_in, serving
from tests.support.forms import hidden_inputs
from tests.support.orders import DECLINED_QUEUE, Shop
from tests.support.site import screenshot
from tests.system.strict_site.models import Person
from tests.system.strict_site.ticket_types import chore, visit
from tickets import engine
from tickets.engine import create, keys, send_event, tokens
from tickets.engine.tasks import upkeep
from tickets.http.errors import answer_error
from tickets.links import confirmation_link
from tickets.models import Draft, Ticket
from tickets.testing.worker import InProcessWorker

API = "/flows/api/v1/"


@pytest.fixture(scope="module", autouse=True)
def project(postgres, tmp_path_factory, django_db_blocker):
    postgres.create_database("strict_site")
    connect_to(postgres.url("strict_site"))
    connection.settings_dict.update(ATOMIC_REQUESTS=True, CONN_MAX_AGE=0)
    assert django_settings.DATABASES["default"]["ATOMIC_REQUESTS"]
    # The user model has no migrations, so no app that refers to it may use its own.
    no_migrations = {app.rpartition(".")[2]: None for app in django_settings.INSTALLED_APPS}
    static = tmp_path_factory.mktemp("static")
    with (
        django_db_blocker.unblock(),
        override_settings(STATIC_ROOT=static, MIGRATION_MODULES=no_migrations),
    ):
        call_command("migrate", run_syncdb=True, verbosity=0)
        call_command("collectstatic", interactive=False, verbosity=0)
        with connection.cursor() as cursor:  # Ids that a thousand separator would change.
            cursor.execute("SELECT setval(pg_get_serial_sequence('tickets_ticket', 'id'), 12000)")
        yield


@pytest.fixture
def boss():
    return Person.objects.get_or_create(email="boss@example.org", is_superuser=True)[0]


@pytest.fixture
def api(boss):
    return Client(headers={"Authorization": f"Token {tokens.create_token(boss, 'test')[1]}"})


@pytest.fixture
def staff(boss):
    (client := Client()).force_login(boss)
    return client


def link_to(ticket):
    return confirmation_link(ticket, "accepted", expires=timedelta(days=1), question="Coming?")


def test_the_api_writes_as_it_does_under_default_settings(api, clock):
    order = Shop().booked(client="Zoë")
    at = timezone.now().isoformat().replace("+00:00", "Z")
    answer = api.get(f"{API}orders/{order.pk}/")
    assert '"client":"Zoë",' in answer.text
    shown = answer.json()
    assert (shown["id"], shown["price"], shown["status_entered_at"]) == (order.pk, "12.50", at)
    assert api.get(f"{API}orders/", {"created_after": at}).json()["results"] == [shown]

    ticket = f"{API}tickets/{order.ticket_id}/"
    assert api.get(ticket).json()["id"] == order.ticket_id
    assert api.get(f"{ticket}history/").json()["results"][0]["at"] == at
    InProcessWorker().drain()
    assert api.get(f"{ticket}passes/").json()["results"][0]["last_at"] == at
    assert api.options(ticket).json()["name"] == "Ticket Instance"
    assert api.get(f"{API}tickets/?type=service_request").status_code == 200

    clock.advance(minutes=5)
    diagnosis = api.get(f"{ticket}diagnosis/").text
    assert "5 minutes" in diagnosis and " UTC" in diagnosis and "+05:30" not in diagnosis


def test_errors_are_json_in_english(api):
    tickets = f"{API}tickets/"
    answers = {
        "Authentication credentials were not provided.": Client().get(tickets),
        "There is no such route. Routes end with a slash.": Client().get(f"{API}tickets"),
        "Your login has expired.": Client().get(f"/flows/editor/handlers/{DECLINED_QUEUE}/draft/"),
        'Method "DELETE" not allowed.': api.delete(tickets),
        'Unsupported media type "text/csv" in request.': api.post(tickets, "a", "text/csv"),
        "type: This field is required.": api.post(tickets, {}, "application/json"),
    }
    assert [answer.json()["detail"] for answer in answers.values()] == list(answers)
    general = ValidationError(as_serializer_error(ValidationError("No.")))
    assert answer_error(general, {}).data["fields"] == {"non_field_errors": ["No."]}


def test_the_projects_own_actions_keep_its_language_and_time_zone(api):
    url = f"{API}tickets/{create(visit, by='test').pk}/actions/greet/"
    assert api.post(url, {}, "application/json").json()["detail"] == "de Asia/Kolkata"


def test_workers_and_probes_are_answered_under_the_prefix_alone():
    key, secret = keys.create_key("worker")
    keys.grant_everything(key)
    worker = Client(headers={"Authorization": f"Api-Key {secret}"})
    claim = {"queue": DECLINED_QUEUE, "limit": 1}
    answer = worker.post(f"{API}handler/claims/", claim, "application/json")
    assert answer.status_code == 200 and "Content-Security-Policy" not in answer
    assert worker.post("/api/v1/handler/claims/", claim, "application/json").status_code == 404
    assert Client().get("/flows/healthz").json() == {"status": "ok"}
    assert Client().get("/flows/metrics").status_code == 401


@pytest.mark.parametrize("site", ["https://example.org", "https://example.org/shop/"])
def test_a_link_has_the_script_name_once(settings, request, site):
    settings.USHER_PUBLIC_URL = site
    set_script_prefix("/shop/")
    request.addfinalizer(lambda: set_script_prefix("/"))
    assert link_to(create(visit, by="test")).startswith("https://example.org/shop/flows/confirm/")


def test_only_the_stock_views_of_a_subjects_admin_run_in_the_requests_transaction():
    def views(patterns):
        for each in patterns:
            yield from views(each.url_patterns) if hasattr(each, "url_patterns") else [each]

    admin, *ours = get_resolver().url_patterns
    ours += [each for each in views([admin]) if (each.name or "").startswith("tickets_")]
    atomic = {v.name for v in views(ours) if not hasattr(v.callback, "_non_atomic_requests")}
    assert atomic == {
        f"tickets_{subject}_{view}"
        for subject in ("delivery", "schedule")
        for view in ("changelist", "csv", "add", "history", "delete", "change")
    }


def test_a_button_and_a_form_give_up_on_a_locked_row(staff, postgres):
    order = Shop().booked()
    pressed = {"operation": "pause", "reason": "Testing.", "tickets": f"{order.ticket_id}:1"}
    key, _ = keys.create_key("locked")
    with psycopg.connect(postgres.url("strict_site")) as other:
        other.execute("SELECT FROM tickets_ticket FOR UPDATE")
        other.execute("SELECT FROM tickets_handlerkey FOR UPDATE")
        assert staff.post("/back-office/orders/order/operate/", pressed).json()["code"] == "busy"
        form = f"/back-office/tickets/handlerkey/{key.pk}/change/"
        assert staff.post(form, {"name": "renamed"}).json()["code"] == "busy"
    assert not Ticket.objects.get(pk=order.ticket_id).paused


def test_no_id_or_coordinate_on_the_desk_is_localised(staff):
    parent, ticket = create(visit, by="test"), create(visit, by="test")
    Ticket.objects.filter(pk=ticket.pk).update(parent=parent)
    send_event(ticket, "accepted", id="1", by="test")
    page = staff.get(f"/back-office/tickets/ticket/{ticket.pk}/change/").text
    assert f'name="ticket" value="{ticket.pk}"' in page and f"ticket {parent.pk}</a>" in page

    page = staff.get("/back-office/tickets/typesettings/service_request/change/").text
    values = re.findall(r'type="number" step="any" value="(.*?)"', page)
    assert any(len(value) > 3 for value in values) and all(map(str.isdigit, values))

    Shop().booked()
    InProcessWorker().drain()
    sizes = re.findall(r' (?:x|y|height)="(.*?)"', staff.get("/back-office/tickets/queue/").text)
    assert sizes and not any("," in size for size in sizes)


def test_the_inbox_keeps_a_form_through_a_login_and_localises_no_id(boss):
    ticket, following = create(chore, by="test"), create(chore, by="test")
    (client := Client(enforce_csrf_checks=True)).force_login(boss)
    address = f"/flows/inbox/{ticket.pk}/"

    def form_of(page):
        return hidden_inputs(page.split('class="usher-form"')[1]) | {"finish-remark": "Watered"}

    page = client.get("/flows/inbox/").text
    assert address in page and f"#{ticket.pk} " in page and " IST</time>" in page
    form = form_of(client.get(address).text)
    client.logout()
    assert f"/accounts/login/?next={address}" in client.post(address, form).text
    client.force_login(boss)
    page = client.get(address).text
    assert 'value="Watered"' in page
    page = client.post(address, form_of(page), follow=True).text
    assert "“Finish” is done." in page and f'/flows/inbox/next/?after={ticket.pk}"' in page
    assert client.get("/flows/inbox/next/").url == f"/flows/inbox/{following.pk}/"


def test_tasks_suit_users_with_a_uuid_no_username_and_no_is_active_column(boss):
    team = Group.objects.create(name="Team")
    team.permissions.add(Permission.objects.get(codename="view_ticket"))
    first, second = (Person.objects.create(email=f"{n}@example.org") for n in ("first", "second"))
    team.user_set.add(first, second)
    ticket = create(chore, by="test")
    engine.offer(ticket, "Team", by=boss)
    engine.claim(ticket, by=first)
    upkeep.mend_some()
    assert engine.assignable(ticket, search="second").users == [second]
    assert engine.hand_over(first, second, by=boss).given == [ticket.pk]
    second.groups.clear()
    engine.claim(ticket, by=first)
    assert engine.able_to_act(ticket).users == [boss, first]
    assert engine.act(ticket, "finish", by=first, arguments={"remark": "Done"}) == "OVER"


@pytest.fixture
def browser(chromium, boss, settings):
    with serving() as url:
        settings.USHER_PUBLIC_URL = url
        context = chromium.new_context(base_url=url, viewport={"width": 1440, "height": 860})
        yield Editor(context.new_page(), url)
        context.close()


def test_the_pages_work_in_chromium_under_the_policy(browser, boss, settings):
    page, ticket = browser.page, create(visit, by="test")
    page.goto(link_to(ticket))
    expect(page.get_by_role("button")).to_have_css("background-color", "rgb(37, 99, 235)")
    screenshot(page, "strict-confirm")
    browser.press("Confirm")
    expect(page.get_by_role("heading")).to_have_text("Confirmed")

    page.goto("/flows/editor/")
    assert "/back-office/login/" in page.url
    log_in(page.context, settings.USHER_PUBLIC_URL, boss)
    page.goto(f"/back-office/tickets/ticket/{ticket.pk}/change/")
    screenshot(page, "strict-desk")
    page.fill("#usher-inbox-reason", "Sent by mistake.")
    page.get_by_role("button", name="Set aside").click()
    expect(page.get_by_label("Inbox")).to_have_count(0)
    assert ticket.events.get().set_aside

    page.goto("/back-office/tickets/queue/")
    page.goto("/flows/editor/")
    page.get_by_role("link", name="DECLINED").click()
    browser.retype("return_to_booked", "under_the_policy")
    expect(browser.saved).to_have_text("Draft saved")
    screenshot(page, "strict-editor")
    assert "under_the_policy" in Draft.objects.get(queue=DECLINED_QUEUE).workspace
    assert browser.complaints == []


def test_the_editor_says_so_when_the_sites_policy_replaces_its_own(browser, boss, settings):
    settings.POLICY_OVERRULES = True
    log_in(browser.page.context, settings.USHER_PUBLIC_URL, boss)
    browser.page.goto(f"/flows/editor/handlers/{DECLINED_QUEUE}/")
    expect(browser.notices.get_by_text("Content-Security-Policy")).to_be_in_viewport()
    screenshot(browser.page, "strict-overruled")
