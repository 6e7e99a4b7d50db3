"""What `usher dev --examples` adds: each example's stand-in, and its sample tickets."""

from contextlib import ExitStack

from django.apps import apps
from django.core.management import CommandError

from backend import example_apps
from backend.dev import demos
from backend.dev.client import Client
from backend.dev.demos.story import Stage, clients
from backend.dev.folder import DataFolder, Running


class Examples:
    def __init__(self, wanted: bool, running: Running, stack: ExitStack) -> None:
        """Start the stand-ins, which serve until `stack` closes."""
        if wanted and not all(map(apps.is_installed, example_apps.APPS)):
            raise CommandError("--examples needs the INSTALLED_APPS of backend.settings.")
        api, self._stages = Client(running.url, running.token), {}
        for name in demos.OF_EXAMPLES if wanted else ():
            stand_in = stack.enter_context(demos.load(name).stand_in())
            stand_in.api = api
            self._stages[name] = Stage(api, stand_in, clients(running))

    def variables(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for name, stage in self._stages.items():
            own = stage.stand_in.variables()
            if shared := found.keys() & own.keys():
                raise CommandError(f"{name} and another example both set {min(shared)}.")
            found |= own
        return found

    def add_samples(self, folder: DataFolder) -> None:
        """Once for each example and data folder."""
        kept = folder.read_kept()
        for name, stage in self._stages.items():
            if name not in kept.sampled:
                kept.sampled.append(name)
                folder.write_kept(kept)
                demos.load(name).samples(stage)
