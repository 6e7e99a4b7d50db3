"""The web child of `usher dev`: gunicorn, on the listening socket whose descriptor is given.

gunicorn's own command would import from the current folder, and read a configuration file there.
"""

import sys

from django.core.handlers.wsgi import WSGIHandler
from django.core.servers.basehttp import get_internal_wsgi_application
from gunicorn.app.base import BaseApplication

from backend.environment import choose_settings
from handlers.xmpp import publisher


class Web(BaseApplication):
    def load_config(self) -> None:
        options = {
            "bind": f"fd://{sys.argv[1]}",
            "worker_class": "gthread",
            "threads": 8,
            # Longer than a client keeps an idle connection, so that none is closed as it is reused.
            "keepalive": 75,
            "graceful_timeout": 3,
            "control_socket_disable": True,
            "post_fork": lambda server, worker: publisher.connect(),
            "loglevel": "warning",
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> WSGIHandler:
        choose_settings()
        return get_internal_wsgi_application()


if __name__ == "__main__":
    Web().run()
