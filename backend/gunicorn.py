"""gunicorn's settings: `gunicorn -c python:backend.gunicorn`. Its own flags override them."""

import os
from typing import Any

from handlers import collector, forking
from handlers.xmpp import publisher

wsgi_app = "backend.wsgi"
workers = int(os.environ.get("WEB_CONCURRENCY") or 2)
worker_class = "gthread"
threads = 8
# Longer than a client keeps an idle connection, so that none is closed as it is reused.
keepalive = 75
preload_app = True
logger_class = "backend.weblog.Logger"
control_socket_disable = True
# gunicorn would believe X-Forwarded-Proto from any local peer. USHER_PROXY_COUNT decides that.
secure_scheme_headers: dict[str, str] = {}


def when_ready(server: Any) -> None:
    from django.urls import get_resolver

    # Django would import every view at the first request, and so once in each process.
    _ = get_resolver().reverse_dict
    forking.prepare("handlers.xmpp.client")
    collector.suit_batches()


def post_fork(server: Any, worker: Any) -> None:
    publisher.connect()
