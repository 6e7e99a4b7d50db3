"""Python as people write it: the project's own files, and those of a folder beside the checkout.

Each has `programs/`, which print what CPython prints, `handlers/`, which have the scenarios of the
shipped workspace, and `refused/`, which are refused at the line that ends in `# here`.
"""

import json
import runpy
from pathlib import Path

import pytest
from django.core.management import CommandError

from tests.tickets.test_python_files import command
from tickets.publishing import sources

TESTS = Path(__file__).parents[1]
FOLDERS = (TESTS / "fixtures" / "python", TESTS.parents[1] / "shared" / "python")


def each_of(kind):
    paths = [path for folder in FOLDERS for path in sorted(folder.glob(f"{kind}/*.py"))]
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


@each_of("programs")
def test_a_program_and_its_workspace_print_what_cpython_prints(path, tmp_path, capsys):
    runpy.run_path(str(path), run_name="__main__")
    expected = capsys.readouterr().out
    (workspace := tmp_path / "program.json").write_text(command("blocks", path)[0])
    assert command("run", path)[0] == expected
    assert command("run", workspace)[0] == expected


@each_of("handlers")
def test_a_handler_has_the_scenarios_of_the_shipped_workspace(path):
    def scenarios(file):
        found = json.loads(command("scenarios", file, "--json")[0])
        return found["queue"], sorted(str((it["steps"], it["ending"])) for it in found["scenarios"])

    queue, _ = own = scenarios(path)
    shipped = (each.path for each in sources.shipped_workspaces())
    assert own == scenarios(next(it for it in shipped if f'"{queue}"' in it.read_text()))


@each_of("refused")
def test_a_refusal_names_its_line(path):
    [line] = [n for n, it in enumerate(path.read_text().splitlines(), 1) if it.endswith("# here")]
    with pytest.raises(CommandError, match=rf"{path.name}: line {line}: (?!warning)"):
        command("blocks", path)
