"""Finding the apps in `backend/examples` without importing any of them."""

from pathlib import Path

_PACKAGE = "backend.examples"
_FOLDER = Path(__file__).parent / "examples"

NAMES = sorted(path.parent.name for path in _FOLDER.glob("*/apps.py"))
APPS = [f"{_PACKAGE}.{name}" for name in NAMES]


def modules(stem: str) -> dict[str, str]:
    """For each example that has a module of this name, that module's dotted path."""
    having = (name for name in NAMES if (_FOLDER / name / f"{stem}.py").exists())
    return {name: f"{_PACKAGE}.{name}.{stem}" for name in having}
