import pytest
from django.core.management import call_command

from codegen import CompileError
from tests.support import publishing
from tests.support.databases import on_sqlite
from tests.support.orders import DECLINED_QUEUE, passes_of
from tickets.models import Queue, Version
from tickets.operations import install
from tickets.publishing import reverting
from tickets.publishing.sources import Shipped


def active():
    return Queue.objects.get(name=DECLINED_QUEUE).active


def with_reason(reason):
    first = Version.objects.get(queue=DECLINED_QUEUE, number=1)
    return first.workspace.replace("return_to_booked", reason)


@pytest.fixture
def upgrade(database, tmp_path, monkeypatch):
    """Migrate, with an app that ships this workspace."""

    def migrate(workspace):
        (path := tmp_path / "declined.json").write_text(workspace)
        shipped = [Shipped("declined", path, tmp_path / "declined.py")]
        monkeypatch.setattr(install, "shipped_workspaces", lambda: shipped)
        call_command("migrate", verbosity=0)

    return migrate


def test_a_new_version_wakes_waiting_tickets_and_runs_with_no_restart(shop, worker, clock):
    order = shop.declined()
    shop.set_active(False)
    worker.drain(DECLINED_QUEUE)
    publishing.publish(with_reason("second_try"), name="declined")
    worker.drain(DECLINED_QUEUE)
    assert [(row.version.number, row.record.reason) for row in passes_of(order)] == [
        (1, "return_to_booked"),
        (2, "second_try"),
    ]


@on_sqlite
def test_migrate_publishes_a_shipped_workspace_only_when_it_changed(upgrade):
    upgrade(active().workspace)
    assert active().number == 1
    upgrade(with_reason("changed"))
    assert (active().number, active().shipped) == (2, True)


@on_sqlite
def test_migrate_never_replaces_a_users_own(upgrade):
    own = publishing.publish(with_reason("mine"), name="declined")
    upgrade(with_reason("changed"))
    assert active() == own


@on_sqlite
def test_migrate_never_undoes_a_rollback(upgrade):
    first = active()
    upgrade(with_reason("changed"))
    assert reverting.roll_back(first, author="test") == []
    upgrade(with_reason("changed"))
    assert active() == first


@on_sqlite
def test_a_workspace_with_errors_is_not_published(database):
    broken = active().workspace.replace("close-declined", "close-decline")
    with pytest.raises(CompileError, match="close-declined"):
        publishing.publish(broken, name="declined")
    assert active().number == 1


@on_sqlite
def test_a_version_never_changes(database):
    with pytest.raises(ValueError, match="never changes"):
        active().save()
