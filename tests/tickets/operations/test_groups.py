"""`migrate` changes only the groups that Usher made."""

import shutil
from io import StringIO

import pytest
from django.apps import apps
from django.contrib.auth.models import Group, Permission, User
from django.core.management import call_command
from django.core.management.base import SystemCheckError
from django.db import connection

from backend.dev.accounts import ensure_token
from tests.fixtures.make_release import RELEASES
from tests.support.databases import connect_to, on_sqlite
from tickets.operations import groups, install

pytestmark = [on_sqlite, pytest.mark.usefixtures("database")]


def migrate(*arguments):
    call_command("migrate", *arguments, stdout=(said := StringIO()))
    return said.getvalue()


def rights(name):
    return set(Group.objects.get(name=name).permissions.values_list("codename", flat=True))


def names():
    return set(Group.objects.values_list("name", flat=True))


def test_a_first_install_leaves_the_projects_groups_alone_and_says_what_to_do(tmp_path, settings):
    connect_to(f"sqlite:///{tmp_path}/first.sqlite3")
    migrate("auth")
    Group.objects.create(name="Support")
    said = migrate()
    assert rights("Support") == set()
    assert "left the existing group 'Support' alone" in said and "USHER_GROUP_NAMES" in said
    assert "add_handlerkey" in rights("Operator")

    settings.USHER_GROUP_NAMES = {"Support": "Desk"}
    assert "alone" not in migrate()
    assert rights("Support") == set()
    assert {"view_ticket", "view_order"} <= rights("Desk")


def test_the_groups_of_the_first_release_go_on_gaining_permissions(tmp_path):
    path = shutil.copy(RELEASES / "0.1.0/data/usher.sqlite3", tmp_path)
    connect_to(f"sqlite:///{path}")
    Group.objects.filter(name="Operator").update(name="Old operators")
    Group.objects.create(name="Operator")
    assert "set_aside_event" not in rights("Support")
    migrate()
    assert "set_aside_event" in rights("Support")
    assert rights("Operator") == set()


def test_a_renamed_group_is_still_ushers_and_a_new_one_of_its_old_name_is_not():
    Group.objects.filter(name="Support").update(name="Helpdesk")
    Group.objects.get(name="Helpdesk").permissions.clear()
    Group.objects.create(name="Support")
    assert groups.grant() == []
    assert rights("Support") == set() and "view_ticket" in rights("Helpdesk")


def test_a_deleted_group_is_made_again_unless_the_project_has_taken_its_name():
    Group.objects.filter(name="Publisher").delete()
    Group.objects.get(name="Support").permissions.clear()
    with connection.cursor() as cursor:  # As a process that does not know of roles deletes it.
        cursor.execute("DELETE FROM auth_group WHERE name = 'Support'")
    Group.objects.create(name="Support")
    [remark] = groups.grant()
    assert "'Support'" in remark and rights("Support") == set()
    assert "publish_handler" in rights("Publisher")


def test_the_setting_renames_a_group_with_its_members_if_the_name_is_free(settings):
    support = Group.objects.get(name="Support")
    Group.objects.create(name="Night shift")
    settings.USHER_GROUP_NAMES = {"Support": "Desk", "Operator": "Night shift"}
    [remark] = groups.grant()
    assert Group.objects.get(name="Desk") == support and "Support" not in names()
    assert "still called 'Operator'" in remark and rights("Night shift") == set()


@pytest.mark.parametrize(
    ("chosen", "made"),
    [(None, set()), ({"Application": None}, groups.ROLES.keys() - {"Application"})],
)
def test_a_project_may_have_no_groups_and_dev_still_has_a_token(settings, chosen, made):
    settings.USHER_GROUP_NAMES = chosen
    call_command("flush", interactive=False, verbosity=0)
    # An app's own groups are not roles, and are made whatever the setting says.
    assert names() == made | {"Employees", "Managers", "Directors", "Finance"}
    Group.objects.create(name="Application")
    install.prepare()
    ensure_token()
    user = User.objects.get(username="dev-application")
    assert user.has_perm("tickets.add_event") and not user.groups.exists()


def test_an_app_grants_to_any_other_group_that_it_names(monkeypatch):
    Group.objects.create(name="Clerks").permissions.add(Permission.objects.get(codename="add_user"))
    wanted = {name: ["orders.view_order"] for name in ("Clerks", "Auditors")}
    monkeypatch.setattr(apps.get_app_config("orders"), "usher_groups", wanted)
    groups.grant()
    assert (rights("Clerks"), rights("Auditors")) == ({"add_user", "view_order"}, {"view_order"})


@pytest.mark.parametrize(
    "chosen",
    [["Support"], {"Suport": "x"}, {"Support": ""}, {"Support": 1}, {"Support": "Operator"}],
)
def test_a_mistake_in_the_setting_fails_the_check(settings, chosen):
    settings.USHER_GROUP_NAMES = chosen
    with pytest.raises(SystemCheckError, match="USHER_GROUP_NAMES"):
        call_command("check")
