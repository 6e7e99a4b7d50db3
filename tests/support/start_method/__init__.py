"""Run processes as on a platform where billiard does not fork, such as macOS."""

from pathlib import Path


def starting_by(method):
    """The variables that make `method` billiard's default in a process and its descendants."""
    return {"PYTHONPATH": str(Path(__file__).parent), "START_METHOD": method}
