"""`usher publish` and `usher export`, and the layout of the JSON."""

import json
from difflib import ndiff
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from codegen.canonical import canonical
from tests.codegen import build
from tests.support.databases import on_sqlite
from tests.support.orders import DECLINED_QUEUE
from tests.tickets.editor.conftest import declined
from tickets.models import Version
from tickets.publishing import versions
from tickets.publishing.sources import shipped_workspaces


def usher(*arguments):
    out = StringIO()
    call_command(*map(str, arguments), stdout=out, stderr=StringIO())
    return out.getvalue()


def test_the_round_trip_is_exact(database, tmp_path):
    mine = tmp_path / "mine.json"
    workspace = json.loads(declined("naïve")) | {"examples": [{"n": 1}]}
    mine.write_bytes(json.dumps(workspace, indent=3, ensure_ascii=False).encode() + b"\r\n")
    assert "Published mine v2" in usher("publish", mine, "--note=From git", "--author=ci")
    active = versions.active(DECLINED_QUEUE)
    assert (active.author, active.note) == ("ci", "From git")

    usher("export", out := tmp_path / "out")
    assert (out / "mine.json").read_bytes() == mine.read_bytes()
    for shipped in shipped_workspaces():
        if shipped.name != "open_service_request_declined":
            assert (out / shipped.path.name).read_bytes() == shipped.path.read_bytes()
    assert "Published" not in usher("publish", out)
    assert "Wrote" not in usher("export", out)


@on_sqlite
def test_one_bad_file_stops_the_whole_folder(database, tmp_path):
    count = Version.objects.count()
    (tmp_path / "a.json").write_text(declined("mine"))
    for content, why in (
        ("{", "not valid JSON"),
        (declined("other"), "handles service_request:DECLINED too"),
        (build.program(build.say(1)), "no handler block"),
    ):
        (tmp_path / "b.json").write_text(content)
        with pytest.raises(CommandError, match=f"b.json: .*{why}"):
            usher("publish", tmp_path)
    with pytest.raises(CommandError, match="cannot be read"):
        usher("publish", tmp_path / "missing.json")
    with pytest.raises(CommandError, match="cannot be written"):
        usher("export", tmp_path / "a.json")
    assert Version.objects.count() == count


def test_a_block_put_into_a_long_stack_adds_its_own_lines_and_moves_no_others():
    blocks = [build.block("usher_reason", {"REASON": f"r{n}"}) for n in range(30)]
    before, after = build.handler(*blocks[:3], *blocks[4:]), build.handler(*blocks)
    assert json.loads(canonical(after)) == json.loads(after)
    diff = ndiff(canonical(before).splitlines(), canonical(after).splitlines())
    signs = [line[0] for line in diff]
    # The line of closing brackets is the one that changes.
    assert (signs.count("+"), signs.count("-")) == (6, 1)
