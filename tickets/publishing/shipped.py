"""The workspaces that installed apps ship."""

from dataclasses import dataclass
from pathlib import Path

from django.apps import AppConfig, apps


@dataclass(frozen=True)
class Shipped:
    name: str
    path: Path
    generated: Path
    """Where its Python is committed for review."""


def shipped_workspaces() -> list[Shipped]:
    """Those in each app's `workspaces/`, with their Python in its `generated/`. An `AppConfig`
    may name other folders, as `usher_workspaces` and `usher_generated`."""
    found = []
    for app in apps.get_app_configs():
        workspaces = Path(getattr(app, "usher_workspaces", Path(app.path, "workspaces")))
        for path in sorted(workspaces.glob("[!.]*.json")):
            found.append(Shipped(path.stem, path, _generated(app) / f"{path.stem}.py"))
    return found


def generated_folders() -> list[Path]:
    """Of every app, including one whose last workspace has been deleted."""
    return [_generated(app) for app in apps.get_app_configs()]


def _generated(app: AppConfig) -> Path:
    return Path(getattr(app, "usher_generated", Path(app.path, "generated")))
