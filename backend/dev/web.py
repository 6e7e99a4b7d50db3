"""The web child of `usher dev`: gunicorn, on the listening socket whose descriptor is given.

gunicorn's own command would import from the current folder.
"""

import sys

from django.core.handlers.wsgi import WSGIHandler
from django.core.servers.basehttp import get_internal_wsgi_application
from gunicorn.app.base import BaseApplication

from backend import gunicorn
from backend.environment import choose_settings


class Web(BaseApplication):
    def load_config(self) -> None:
        options = vars(gunicorn) | {
            "bind": f"fd://{sys.argv[1]}",
            "workers": 1,
            "graceful_timeout": 3,
            "loglevel": "warning",
        }
        for name in options.keys() & self.cfg.settings.keys():
            self.cfg.set(name, options[name])

    def load(self) -> WSGIHandler:
        choose_settings()
        return get_internal_wsgi_application()


if __name__ == "__main__":
    Web().run()
