"""The ports and variables that connect the children of `usher dev`."""

import contextlib
import os
import socket

from django.core.management import CommandError

from backend import environment
from backend.dev.folder import DataFolder, Kept
from handlers.xmpp.settings import SettingsError, read_settings

HOST = "127.0.0.1"
USUAL_PORT = 8000
BACKEND_ONLY = ("DATABASE_URL", "PGPASSWORD", "USHER_SECRET_KEY", "USHER_XMPP_BACKEND_PASSWORD")


def listen(port: int | None) -> socket.socket:
    """The web's socket. `usher dev` holds it, so requests wait while gunicorn restarts."""
    if port is None:
        return _listen_preferably_on(USUAL_PORT)
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise CommandError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}."
            " Choose another with --port."
        ) from None


def free_port(preferred: int) -> int:
    with _listen_preferably_on(preferred) as listener:
        return int(listener.getsockname()[1])


def _listen_preferably_on(port: int) -> socket.socket:
    with contextlib.suppress(OSError):
        return socket.create_server((HOST, port))
    return socket.create_server((HOST, 0))


def own_xmpp() -> dict[str, str]:
    """The variables of the user's own XMPP server, if any."""
    variables = {k: v for k, v in os.environ.items() if k.startswith("USHER_XMPP_") and v}
    try:
        backend, _ = read_settings("backend"), read_settings("worker")
    except SettingsError as error:
        raise CommandError(str(error)) from None
    if variables and not backend:
        raise CommandError(f"{min(variables)} is set, so set USHER_XMPP_HOST too.")
    return variables


def embedded_xmpp(kept: Kept) -> dict[str, str]:
    return {
        "USHER_XMPP_HOST": HOST,
        "USHER_XMPP_PORT": str(kept.xmpp_port),
        "USHER_XMPP_TLS": "off",
        "USHER_XMPP_BACKEND_JID": "backend@localhost",
        "USHER_XMPP_BACKEND_PASSWORD": kept.xmpp_backend_password,
        "USHER_XMPP_WORKER_JID": "worker@localhost",
        "USHER_XMPP_WORKER_PASSWORD": kept.xmpp_worker_password,
    }


def backend_variables(url: str) -> dict[str, str]:
    variables = {"USHER_PUBLIC_URL": os.environ.get("USHER_PUBLIC_URL") or url}
    return variables | ({"USHER_EXAMPLES": "true"} if environment.examples() else {})


def worker_variables(url: str, handler_key: str, folder: DataFolder) -> dict[str, str]:
    return {
        "USHER_URL": url,
        "USHER_HANDLER_KEY": handler_key,
        "USHER_BROKER_URL": os.environ.get("USHER_BROKER_URL") or f"filesystem://{folder.broker}",
    }


def without_backend_secrets(variables: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name not in BACKEND_ONLY}
