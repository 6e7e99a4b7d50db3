"""Without `was=`, a deploy says what would break, and for how many tickets."""

import re
from functools import cache
from io import StringIO

import pytest
from django.core.management import call_command
from django.core.management.base import SystemCheckError
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.test.utils import CaptureQueriesContext

from tests.support.databases import on_sqlite
from tests.support.loans import FIRST, SECOND
from tickets.engine import create
from tickets.models import Ticket, TypeSettings, Version
from tickets.operations import breakage, install
from tickets.operations.doctor import queues
from tickets.schedules import schedule


def rename(loans, part):
    loans.declare(FIRST, {part: SECOND[part]}, was=False)


@cache
def first_columns():
    state = MigrationLoader(None).project_state(("tickets", "0001_initial"))
    # The check looks whether the table of settings is there before it reads that.
    models = [*state.apps.get_models(), TypeSettings]
    return {(it._meta.db_table, field.column) for it in models for field in it._meta.fields}


def find_all():
    """It runs before `migrate`, so whatever it finds, it may read only what release 0.1.0 has."""
    with CaptureQueriesContext(connection) as queries:
        found = list(breakage.find_all())
    read = set(re.findall(r'"(tickets_\w+)"\."(\w+)"', " ".join(it["sql"] for it in queries)))
    assert read and not read - first_columns()
    return found


def errors():
    return "\n".join(each.text for each in find_all() if each.harms_open_tickets)


@on_sqlite
def test_each_rename_is_named_with_its_tickets(loans):
    loans.under_way(), loans.under_way()
    for part in FIRST.keys() - {"final"}:
        rename(loans, part)
        assert FIRST[part] in errors() and " 2 " in errors(), part


def test_check_migrate_and_doctor_stop(loans):
    loans.under_way()
    rename(loans, "status")
    advice = r"1 unfinished ticket(.|\n)*was=\['ASKED'\]"
    with pytest.raises(SystemCheckError, match=advice):
        call_command("check", "--database=default")
    with pytest.raises(SystemCheckError, match=advice):
        call_command("migrate", skip_checks=False)
    assert [each.verdict for each in queues.undeclared()] == ["FAILED"]


@on_sqlite
def test_a_republished_handler_hides_nothing(loans, monkeypatch):
    monkeypatch.setenv("LOAN_WAIT_SECONDS", "500")
    loans.under_way()
    loans.sign(loans.start())
    expected = {
        "operation": ["'reserve' is not declared, but is in the notes of 1 unfinished ticket"],
        "event": ["'signed' is not declared, but is in the notes of 1", "in the inbox of 1"],
        "result": ["no field 'shelf', which is in the notes of 1"],
        "payload": ["no field 'pen', which is in the notes of 1", "of loan with 'pen'"],
        "input": ["input 'reader', which is stored in 2 unfinished tickets"],
        "setting": ["'LOAN_WAIT_SECONDS', but it is still set in the environment. 2 unfinished"],
    }
    for part, phrases in expected.items():
        rename(loans, part)
        loans.publish()
        said = errors()
        assert [each in said for each in phrases] == [True] * len(said.splitlines()), said


@on_sqlite
def test_a_key_that_was_used_in_an_earlier_stay_is_warned_of(loans):
    Ticket.objects.filter(pk=loans.under_way().pk).update(stay=2, stay_memory=None)
    rename(loans, "operation")
    loans.publish()
    [found] = find_all()
    assert "'reserve' is not declared, but 1 unfinished ticket" in found.text
    assert not found.harms_open_tickets


@on_sqlite
def test_a_shipped_handler_is_replaced_only_when_it_must_be(loans, tmp_path):
    def ship():
        (tmp_path / "loan.json").write_text(loans.workspace())

    Version.objects.filter(queue=loans.queue).update(shipped=True)
    loans.under_way()
    loans.declare(FIRST, {"action": "lend_2"})
    ship()
    assert install.prepare() == []
    rename(loans, "action")
    assert errors() == ""
    assert [each.number for each in install.prepare()] == [2]


@on_sqlite
def test_finished_tickets_stop_no_deploy(loans, monkeypatch):
    monkeypatch.setenv("LOAN_WAIT_SECONDS", "500")
    loans.under_way()
    loans.kit.skip(minutes=10)
    loans.declare(FIRST, SECOND, was=False)
    call_command("check", "--database=default", stderr=(said := StringIO()))
    assert "'LENT': it has no unfinished ticket, and 1 finished ticket" in said.getvalue()


@on_sqlite
def test_a_schedules_inputs_follow_was_and_are_named_without_it(loans):
    inputs = {"cron": "0 * * * *", "child": "loan", "inputs": {"reader": "Bo"}}
    create(schedule, by="test", inputs=inputs)
    rename(loans, "input")
    assert "'reader', so 1 schedule could start no ticket" in errors()
    loans.deploy(FIRST, SECOND)
    loans.kit.skip(minutes=61)
    assert (errors(), [each.json for each in loans.holds]) == ("", [{"who_2": "Bo"}])


@on_sqlite
def test_the_first_releases_database_is_only_warned_of(loans):
    loans.under_way()
    with connection.schema_editor() as editor:
        editor.delete_model(TypeSettings)
    assert errors() == ""
    rename(loans, "operation")
    call_command("check", "--database=default", stderr=(said := StringIO()))
    assert "(tickets.W020) The operation 'reserve' is not declared" in said.getvalue()
