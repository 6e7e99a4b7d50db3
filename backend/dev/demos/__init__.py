"""The demos of `usher demo`: `declined`, and the `demo.py` of each example."""

from importlib import import_module
from typing import Any

from backend import example_apps
from backend.dev.demos.story import Demo

DEFAULT = "declined"
OF_EXAMPLES = example_apps.modules("demo")
MODULES = {DEFAULT: f"{__name__}.{DEFAULT}", **OF_EXAMPLES}


def load(name: str) -> Demo[Any]:
    return import_module(MODULES[name]).DEMO
