"""A handler that is kept as Python, through every command."""

import json
from io import StringIO
from pathlib import Path

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command

from codegen import CompileError, canonical, compile_workspace, files, reading
from codegen.annex import annex_of, extend_annex, with_annex
from codegen.canonical import blocks_in, write
from codegen.convert import convert
from codegen.files import with_ids_of
from codegen.merge import merged
from handlers.simulation.replay.pins import ScenarioExample, with_example
from tests.support import publishing
from tests.support.databases import on_sqlite
from tests.support.orders import DECLINED_QUEUE
from tickets.declaring.registry import contract
from tickets.models import Version
from tickets.operations import install
from tickets.publishing import service, versions
from tickets.simulation import explore

HANDLER = """\
QUEUE = 'service_request:DECLINED'

async def handle(ticket):
    ticket.reason('first')
    await ticket.attempt('return-declined-to-booked')  # Only a refusal goes on.

    ticket.defer(90)
"""


def command(*arguments):
    """What it prints, and what it warns of."""
    out, err = StringIO(), StringIO()
    call_command(*map(str, arguments), stdout=out, stderr=err)
    return out.getvalue(), err.getvalue()


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "declined.py").write_text(HANDLER)
    return path


def change(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def live():
    return versions.active(DECLINED_QUEUE)


def in_the_editor(workspace):
    assert publishing.publish(workspace, "declined", author="user:author")


def pinned(workspace):
    scenarios = explore(compile_workspace(workspace, contract()), apart=False).scenarios
    [waits] = [each for each in scenarios if each.ending == "deferred"]
    return with_example(workspace, ScenarioExample.of(waits, "It waits"))


def test_commands_that_need_no_database_take_python_as_they_take_its_workspace(file):
    workspace = file.with_name("declined.json")
    workspace.write_text(command("blocks", file)[0])
    for words in (["codegen"], ["scenarios", "--json"], ["diagram"]):
        assert command(*words, file) == command(*words, workspace)
    with pytest.raises(CommandError, match="is no Python"):
        command("blocks", workspace)


@pytest.mark.parametrize("name", ["blocks", "codegen", "scenarios", "diagram", "replay"])
def test_an_error_names_the_file_and_the_line(file, name):
    change(file, "to-booked", "to-boked")
    with pytest.raises(CommandError, match=r"declined\.py: line 5: .*Did you mean"):
        command(name, file)


def test_warnings_findings_and_errors_of_a_run_name_the_line(file):
    file.write_text(HANDLER + "    ticket.reason('late')\n")
    assert "declined.py: line 8: warning: This never runs" in command("blocks", file)[1]
    found, _ = command("scenarios", file, "--type=service_request")
    assert "In DECLINED, declined.py, line 8: This never runs" in found
    file.write_text("n = 0\n\n\nprint(1 / n)\n")
    with pytest.raises(CommandError, match=r"declined\.py: line 4: It divides by zero"):
        command("run", file)


@on_sqlite
def test_a_folder_passes_over_what_is_no_handler_and_never_over_a_broken_one(database, file):
    folder = file.parent
    (folder / "__init__.py").touch()
    (folder / "tool.py").write_text("import os\nclass Tool: ...\n")
    for broken in (b"QUEUE = 'a:B'\nasync def handle(ticket:\n", HANDLER.encode("utf-16")):
        (folder / "broken.py").write_bytes(broken)
        with pytest.raises(CommandError, match=r"broken\.py: .*\nNothing was published"):
            command("publish", folder)
    (folder / "broken.py").unlink()
    said, _ = command("publish", folder)
    assert "tool.py is passed over" in said
    assert "Published declined v2" in said
    assert "declined.py is unchanged" in command("publish", folder)[0]

    (twin := folder / "declined.json").write_text(live().workspace)
    with pytest.raises(CommandError, match="handles service_request:DECLINED too"):
        command("publish", folder)
    file.write_text(command("codegen", twin)[0])
    assert "it is generated from declined.json" in command("publish", folder)[0]
    with pytest.raises(CommandError, match=r"plain program.*QUEUE"):
        (folder / "tool.py").write_text("print(1)\n")
        command("publish", folder / "tool.py")


@on_sqlite
def test_generated_files_are_the_versions_that_they_came_from(database):
    said, _ = command("publish", Path(__file__).parents[2] / "handlers" / "generated")
    assert (said.count("is unchanged"), said.count("Published")) == (4, 0)


@on_sqlite
def test_what_an_author_arranged_and_pinned_outlives_a_publish(database, file):
    command("publish", file)
    arranged = json.loads(pinned(live().workspace))
    arranged["blocks"]["blocks"][0]["x"] = 333
    arranged["blocks"]["blocks"].append({"type": "text", "id": "loose", "x": 700, "y": 9})
    in_the_editor(json.dumps(arranged))
    assert "is unchanged" in command("publish", file)[0]

    change(file, "'first'", "'second'")
    assert "more like" not in command("publish", file)[1]
    expected = json.dumps(arranged).replace('"first"', '"second"')
    assert json.loads(live().workspace) == json.loads(expected)
    change(file, "90", "91")
    with pytest.raises(CommandError, match="“It waits” is broken"):
        command("publish", file)

    pins = file.with_suffix(".pins.json")
    pins.write_text("{")
    with pytest.raises(CommandError, match=r"declined\.pins\.json, which holds its pins"):
        command("publish", file.parent)
    pins.write_text('{"usher": {"examples": []}}')
    assert "drops or changes “It waits”, pinned in v4" in command("publish", file.parent)[1]
    assert annex_of(live().workspace) == {}
    assert "is unchanged" in command("publish", file.parent)[0]
    file.unlink()
    with pytest.raises(CommandError, match=r"only the pins of declined\.py"):
        command("publish", file.parent)


@on_sqlite
def test_a_version_that_becomes_active_meanwhile_keeps_its_pins(database, file):
    found = service.examine_all([service.Submission(file)], service.COMMAND)
    in_the_editor(pinned(live().workspace))
    service.publish_examined(found, service.COMMAND, author="test", note="")
    assert [type(each).__name__ for each in found[0].obstacles] == ["Replaced"]


@on_sqlite
def test_an_old_file_warns_that_it_undoes_an_authors_change(database, file):
    command("publish", file)
    in_the_editor(pinned(live().workspace.replace('"first"', '"theirs"')))
    change(file, "    ticket.defer", "    print('waiting')\n    ticket.defer")
    assert "more like v2 than like the active version, v3" in command("publish", file)[1]


@on_sqlite
def test_export_writes_an_authors_change_into_the_file_and_leaves_the_rest(database, file):
    command("publish", file)
    in_the_editor(pinned(live().workspace.replace('"first"', '"theirs"')))
    change(file, "90", "91")
    with pytest.raises(CommandError, match="never published"):
        command("export", file.parent)
    assert "91" in file.read_text()

    file.write_text(HANDLER)
    command("export", file.parent)
    assert file.read_text() == HANDLER.replace("'first'", '"theirs"')
    assert "It waits" in file.with_suffix(".pins.json").read_text()
    assert not file.with_suffix(".json").exists()
    assert "Wrote" not in command("export", file.parent)[0]

    file.write_text(HANDLER + "(")
    with pytest.raises(CommandError, match="Nothing was written"):
        command("export", file.parent)


@on_sqlite
def test_every_handler_exported_as_python_publishes_as_it_is(database, tmp_path):
    command("export", tmp_path, "--python")
    assert len(list(tmp_path.glob("*.py"))) == Version.objects.active().count()
    assert {path.suffixes[0] for path in tmp_path.glob("*.json")} == {".pins"}
    assert "Published" not in command("publish", tmp_path)[0]


@on_sqlite
def test_an_acknowledgement_follows_its_block_between_the_file_and_the_version(database, file):
    file.write_text(HANDLER + "    ticket.reason('late')\n")
    workspace = command("blocks", file)[0]
    block = compile_workspace(workspace, contract()).warnings[0].block_id
    meant = {"check": "never_runs", "about": "DECLINED drawn", "reason": "Kept for later."}
    in_the_editor(extend_annex(workspace.replace(f'"{block}"', '"drawn"'), "acknowledged", meant))
    command("export", file.parent)
    assert "Kept for later." in command("scenarios", file, "--type=service_request")[0]
    assert command("publish", file)[0].endswith("is unchanged.\n")
    file.with_suffix(".pins.json").write_text('{"usher": {"acknowledged": []}}')
    assert "acknowledgement “Kept for later.”" in command("publish", file)[1]


@on_sqlite
def test_replay_names_the_files_lines(database, file):
    command("publish", file)
    change(file, "90", "91")
    assert "Line 7 of declined.py: ticket.defer(91)" in command("replay", file)[0]


@on_sqlite
def test_an_app_ships_python_alone(database, file, monkeypatch):
    app = apps.get_app_config("orders")
    monkeypatch.setattr(app, "usher_workspaces", file.parent)
    monkeypatch.setattr(app, "usher_generated", generated := file.parent / "generated")
    monkeypatch.setattr(apps, "get_app_configs", lambda: [app])
    monkeypatch.setattr(install.groups, "grant", list)
    assert [str(each) for each in install.prepare()] == ["declined v2"]
    assert install.prepare() == []
    command("codegen", "--write")
    assert not generated.exists()

    pins = {"usher": annex_of(pinned(live().workspace))}
    file.with_suffix(".pins.json").write_text(write(pins))
    command("codegen", "--check")
    change(file, "90", "91")
    with pytest.raises(CommandError, match=r"declined\.py: The example “It waits” is broken"):
        command("codegen", "--check")

    file.with_name("old.json").write_text(live().workspace)
    with pytest.raises(CommandError, match="handles service_request:DECLINED too"):
        install.prepare()


@on_sqlite
def test_the_kit_publishes_python_and_names_a_file_that_it_cannot(database, usher, file):
    usher.publish(file)
    assert live().name == "declined"
    change(file, "await ", "")
    with pytest.raises(CompileError, match=r"(?s)line 5: .*declined\.py was not published"):
        usher.publish(file)


@on_sqlite
def test_two_publishers_of_one_file_both_succeed(database, file):
    found = service.examine_all([service.Submission(file)], service.COMMAND)
    command("publish", file)
    service.publish_examined(found, service.COMMAND, author="test", note="")
    assert (found[0].obstacles, found[0].version) == ([], None)


@on_sqlite
def test_text_that_was_never_applied_goes_into_no_new_version(database, file):
    command("publish", file)
    typed = with_annex(live().workspace, "unapplied", [{"text": "half", "begun_from": ""}])
    # As a web process of 0.1.0 publishes it.
    Version.objects.filter(pk=live().pk).update(workspace=typed)
    command("export", file.parent)
    assert not file.with_suffix(".pins.json").exists()
    change(file, "90", "91")
    command("publish", file)
    assert annex_of(live().workspace) == {}
    assert annex_of(service.examine(service.Submission(typed), service.MIGRATE).text) == {}


@on_sqlite
def test_a_version_that_python_cannot_be_joined_with_stops_only_its_own_replacement(
    database, file, monkeypatch
):
    command("publish", file)
    monkeypatch.setattr(canonical, "MAX_BYTES", 10**9)
    crowded = json.loads(live().workspace) | {"notes": "x" * 20_000}
    in_the_editor(write(crowded))
    monkeypatch.setattr(reading, "MAX_BYTES", len(live().workspace) + 50)
    change(file, "    ticket.defer", "    print('waiting')\n    ticket.defer")
    for name in ("publish", "replay"):
        with pytest.raises(CommandError, match=r"declined\.py: .*be applied to declined v3"):
            command(name, file)
    assert not service.examine(service.Submission(file), service.MIGRATE).obstacles
    in_the_editor(command("blocks", file)[0].replace("waiting", "later"))
    assert "Published" in command("publish", file)[0]


@on_sqlite
def test_export_keeps_pins_that_were_never_published(database, file):
    command("publish", file)
    pins = file.with_suffix(".pins.json")
    pins.write_text(mine := write({"usher": annex_of(pinned(live().workspace))}))
    with pytest.raises(CommandError, match=r"declined\.pins\.json is left as it is"):
        command("export", file.parent)
    assert pins.read_text() == mine
    command("publish", file)
    in_the_editor(with_annex(live().workspace, "examples", []))
    command("export", file.parent)
    assert annex_of(pins.read_text()) == {"examples": []}


@on_sqlite
def test_a_kept_variable_keeps_its_drawn_name_and_its_file_counts_as_published(database, file):
    file.write_text(
        "QUEUE = 'service_request:DECLINED'\n"
        "async def handle(ticket):\n"
        "    if ticket.begin_once('start'):\n"
        "        close_at = ticket.entered_plus(5)\n"
        "        ticket.end_once({'close_at': close_at})\n"
        "    else:\n"
        "        close_at = ticket.kept('close_at', close_at)\n"
        "    print(close_at)\n"
        "    ticket.defer(90)\n"
    )
    in_the_editor(command("blocks", file)[0].replace('"close_at"', '"close at"'))
    change(file, "90", "91")
    command("publish", file)
    assert 'kept("close at"' in compile_workspace(live().workspace, contract()).python
    assert "declined.py is unchanged" in command("export", file.parent)[0]
    in_the_editor(live().workspace.replace('"NUM": 91', '"NUM": 92'))
    command("export", file.parent)
    assert "defer(92)" in file.read_text()


def test_an_acknowledgement_finds_its_block_below_one_of_another_form():
    python = HANDLER.replace("ticket.reason('first')", "while not ticket.is_due(None): print(1)")
    converted = convert(python, contract()).compiled
    drawn = json.loads(converted.text)
    [loop] = [each for each in blocks_in(drawn["blocks"]) if each["type"] == "controls_whileUntil"]
    test = loop["inputs"]["BOOL"]["block"]
    if loop["fields"]["MODE"] == "WHILE":
        loop["fields"]["MODE"], loop["inputs"] = "UNTIL", loop["inputs"] | test["inputs"]
    else:
        loop["fields"]["MODE"] = "WHILE"
        loop["inputs"]["BOOL"] = {
            "block": {"type": "logic_negate", "inputs": {"BOOL": {"block": test}}}
        }
    other = compile_workspace(json.dumps(drawn), contract())
    assert other.python == converted.python
    annex = {"acknowledged": [{"about": f"DECLINED {loop['next']['block']['id']}"}]}
    assert with_ids_of(annex, converted, other) == annex


@on_sqlite
def test_only_the_nearest_versions_are_merged_with_a_file(database, file, monkeypatch):
    command("publish", file)
    for n in range(8):
        in_the_editor(live().workspace.replace('"first', '"first' + str(n)))
    bases = set()
    monkeypatch.setattr(files, "merged", lambda base, new: bases.add(base) or merged(base, new))
    change(file, "90", "91")
    assert "more like v2 than" in command("publish", file)[1]
    assert len(bases) <= 4
