"""Long processes, each a small app on the public API. They are installed by `USHER_EXAMPLES`."""

from pathlib import Path

_FOLDER = Path(__file__).parent

NAMES = sorted(path.parent.name for path in _FOLDER.glob("*/apps.py"))
APPS = [f"{__name__}.{name}" for name in NAMES]


def modules(stem: str) -> dict[str, str]:
    """For each example that has a module of this name, that module's dotted path."""
    having = (name for name in NAMES if (_FOLDER / name / f"{stem}.py").exists())
    return {name: f"{__name__}.{name}.{stem}" for name in having}
