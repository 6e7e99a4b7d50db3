"""What `migrate`, `publish` and `export` do with the handlers that an app ships."""

import shlex
import subprocess
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.core.management import CommandError

from codegen.convert import convert
from tests.support.databases import on_sqlite
from tests.support.orders import DECLINED_QUEUE
from tests.tickets.test_python_files import HANDLER, change, command, in_the_editor, live
from tickets.declaring.registry import contract
from tickets.models import Installation, Note, Queue, Version
from tickets.operations import install
from tickets.operations.doctor import queues
from tickets.publishing import reverting, sources, versions

pytestmark = on_sqlite


def migrate():
    """What it publishes and warns of."""
    warned = []
    return "\n".join([*(f"Published {it}" for it in install.prepare(warn=warned.append)), *warned])


def doctor():
    return "\n".join(f"{each.text} {each.fix}" for each in queues.shipped())


@pytest.fixture(params=[".py", ".json"])
def file(request, database, tmp_path, monkeypatch):
    """The one file of an app that comes after Usher's own. It is live as v2."""
    (folder := tmp_path / "workspaces").mkdir()
    installed = [apps.get_app_config("tickets"), SimpleNamespace(path=tmp_path)]
    monkeypatch.setattr(sources, "apps", SimpleNamespace(get_app_configs=lambda: installed))
    others = Queue.objects.exclude(name__regex=f"^(delivery:|schedule:|{DECLINED_QUEUE})")
    others.update(active=None)
    Version.objects.filter(queue__in=others).delete()
    path = folder / f"declined{request.param}"
    path.write_text(HANDLER if request.param == ".py" else convert(HANDLER, contract()).text)
    assert migrate() == "Published declined v2"
    return path


def author_edits():
    in_the_editor(live().workspace.replace('"first"', '"theirs"'))


def roll_back_to(number):
    assert reverting.roll_back(versions.numbered(DECLINED_QUEUE, number), author="user:ann") == []


def edit(file, seconds=91):
    before = "defer(90" if file.suffix == ".py" else '"NUM": 90'
    change(file, before, before.replace("90", str(seconds)))


def test_an_authors_version_stays_and_only_a_changed_file_is_named(file):
    author_edits()
    assert migrate() == doctor() == ""
    edit(file)
    said = migrate()
    assert f"{file} is held back" in said and "user:author published declined v3" in said
    assert migrate() == doctor() == said
    assert live().number == 3
    assert Note.objects.filter(action="hold file").count() == 1


def test_an_exported_change_ships_on_and_no_older_release_undoes_it(file):
    original = file.read_text()
    author_edits()
    edit(file, 77)
    never_live = file.read_text()
    assert "held back" in migrate()
    file.write_text(original)
    command("export", file.parent)
    exported = file.read_text()
    assert migrate() == ""
    for seconds, number in ((91, 4), (92, 5)):
        for older in (original, never_live):
            file.write_text(older)
            assert "dates from before a person's change" in migrate()
        file.write_text(exported)
        edit(file, seconds)
        assert migrate() == f"Published declined v{number}"
        assert "theirs" in live().workspace
    file.write_text(exported)
    assert migrate() == "Published declined v6"


def test_only_publishing_the_apps_own_file_hands_the_queue_back(file, tmp_path):
    (copy := tmp_path / file.name).write_text(file.read_text().replace("first", "second"))
    command("publish", copy)
    change(file, "first", "third")
    assert f"`usher publish {file}`" in migrate()
    assert "will publish the next change" in command("publish", file)[0]
    edit(file)
    assert migrate() == "Published declined v5"


def test_a_rollback_outlasts_both_releases_and_a_reverted_file_ships_on(file):
    good = file.read_text()
    edit(file)
    bad = file.read_text()
    migrate()
    roll_back_to(2)
    assert migrate() == ""
    change(file, "first", "second")
    assert "user:ann made v2 active again" in migrate()
    for text in (good, bad, good):
        file.write_text(text)
        assert "Published" not in migrate()
    edit(file, 92)
    assert migrate() == "Published declined v4"


def test_a_rollback_to_what_the_file_last_gave_hands_the_queue_back(file):
    author_edits()
    roll_back_to(2)
    edit(file)
    assert migrate() == "Published declined v4"


@pytest.mark.parametrize("is_deployed", [False, True])
def test_a_rollback_of_an_exported_change_is_not_undone(file, is_deployed):
    author_edits()
    command("export", file.parent)
    if is_deployed:
        migrate()
    roll_back_to(2)
    migrate()
    assert live().number == 2


def test_a_withdrawal_stays(file, monkeypatch):
    monkeypatch.setattr(reverting, "may_withdraw", lambda queue: True)
    assert reverting.withdraw(DECLINED_QUEUE, author="user:ann") == []
    assert migrate() == ""
    edit(file)
    assert "user:ann withdrew v2" in migrate()
    assert live() is None


def test_neither_a_request_for_review_nor_kept_handlers_hand_the_queue_back(file, monkeypatch):
    author_edits()
    command("export", file.parent)
    with monkeypatch.context() as patch:
        patch.setenv("USHER_KEEP_HANDLERS", "1")
        assert migrate() == ""
    edit(file)
    Installation.objects.update(second_person=True)
    with pytest.raises(CommandError, match="waits for a publisher"):
        command("publish", file, "--author=ann")
    assert "held back" in migrate()
    assert live().number == 3


def test_export_adds_no_other_apps_handler_and_a_copy_takes_no_turns(file, tmp_path):
    assert "delivery_pending v1 is left out" in command("export", file.parent)[0]
    assert list(file.parent.iterdir()) == [file]

    command("export", elsewhere := tmp_path / "elsewhere")
    copy = (elsewhere / "delivery_pending.json").rename(file.with_name("delivery_pending.json"))
    copy.write_text(copy.read_text().replace("{", '{"note": "stale", ', 1))
    assert migrate().count("Published") == 1
    said = migrate()
    assert "Published" not in said and f"is passed over: {copy} handles" in said
    copy.unlink()
    assert migrate() == "Published delivery_pending v3"


def test_changes_on_both_sides_are_merged_as_export_and_the_manual_say(file, tmp_path):
    (base := tmp_path / "base").write_text(file.read_text())
    author_edits()
    edit(file)
    mine = file.read_text()
    with pytest.raises(CommandError, match="never published") as refusal:
        command("export", file.parent)
    assert file.read_text() == mine
    publish, export = (shlex.split(it)[1:] for it in str(refusal.value).split("`")[1::2])
    (new := tmp_path / "new").mkdir()
    (new / file.name).write_text(base.read_text())
    command(*(new if word == "NEW_FOLDER" else word for word in export))
    subprocess.run(["git", "merge-file", file, base, new / file.name], check=True)
    assert "undoes" not in command(*publish)[1]
    assert "theirs" in live().workspace and '"NUM": 91' in live().workspace
    assert migrate() == ""


def test_a_renamed_file_is_known_by_its_new_name(file):
    renamed = file.rename(file.with_stem("turned_down"))
    said = []
    assert install.prepare(said.append) == []
    assert f"{renamed} is live as declined v2" in "".join(said)
    assert DECLINED_QUEUE in command("keys", "create", "--name=k", "--for-handler=turned_down")[1]
    command("export", file.parent)
    assert list(file.parent.iterdir()) == [renamed]
    edit(renamed)
    assert migrate() == "Published turned_down v3"


def test_a_deleted_file_is_missed_until_someone_takes_its_queue_over(file):
    file.unlink()
    assert f"No app has a file for {DECLINED_QUEUE} any more, but declined v2 stays" in migrate()
    assert doctor() == migrate()
    author_edits()
    assert migrate() == doctor() == ""
