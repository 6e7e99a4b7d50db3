"""The demos of `usher demo`. To add one, write a module like `declined` and list it here."""

from backend.dev.demos import declined
from backend.dev.demos.story import Demo

DEMOS: dict[str, Demo] = {"declined": declined.DEMO}
DEFAULT = "declined"
