"""Long processes, each a small app on the public API. They are installed by `USHER_EXAMPLES`."""

from pathlib import Path

NAMES = sorted(path.parent.name for path in Path(__file__).parent.glob("*/apps.py"))
APPS = [f"{__name__}.{name}" for name in NAMES]
