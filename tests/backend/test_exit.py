"""A command ends as any Python program does."""

import subprocess
import sys


def test_a_file_that_a_users_script_leaves_open_is_written(tmp_path):
    (tmp_path / "export.py").write_text(
        "class Export:\n    file = open('orders.csv', 'w')\nExport.file.write('every order')\n"
    )
    script = "import sys; sys.path.append('.'); import export"
    command = [sys.executable, "-P", "-m", "backend.cli", "shell", "--no-imports", "-c", script]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert (tmp_path / "orders.csv").read_text() == "every order"
