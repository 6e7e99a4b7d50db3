"""`usher demo NAME`, whose temporary data folder begins as a copy of a migrated one.

python migrated_demo.py FOLDER NAME
"""

import shutil
import sys

from backend.cli import main
from backend.dev import sandbox

folder, name = sys.argv[1:]


class Migrated(sandbox.Sandbox):
    def run(self, *options):
        if not self.folder.path.exists():
            shutil.copytree(folder, self.folder.path)
        return super().run(*options)


sandbox.Sandbox = Migrated
sys.argv = ["usher", "demo", name]
main()
