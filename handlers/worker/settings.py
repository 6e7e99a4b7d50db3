"""A worker's settings, read from its environment and its command line."""

import hashlib
import math
import os
import re
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from blocks.contract import split_queue
from handlers.xmpp.settings import SettingsError

POOL_SETTINGS = "_USHER_POOL_SETTINGS"
"""The variable in which the listener hands its settings to the Celery process."""

_NEEDED = {
    "USHER_URL": "the backend's address, such as https://usher.example.org",
    "USHER_HANDLER_KEY": "a secret from `usher keys create`",
    "USHER_BROKER_URL": "redis://HOST:PORT/DB, or filesystem:///ABSOLUTE/FOLDER",
}
_LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR")
_WEEK = 7 * 86400


@dataclass(frozen=True)
class WorkerSettings:
    url: str
    key: str = field(repr=False)
    broker_url: str = field(repr=False)
    queues: tuple[str, ...] = ()
    """The queues to serve. If it is empty, the worker serves every queue of its key."""
    concurrency: int = 2
    interval: float = 30
    """The most seconds between two reconciliations."""
    name: str = "worker"
    log_level: str = "INFO"

    @property
    def broker_folder(self) -> Path | None:
        """The folder that is the broker, or None if Redis is."""
        path = self.broker_url.removeprefix("filesystem://")
        return None if path == self.broker_url else Path(path)

    @property
    def celery_queue(self) -> str:
        """The name of the Celery queue that carries this worker's tasks.

        Workers share it only if they have the same backend, key and queues, so that whichever takes
        a task can run it.
        """
        identity = msgspec.json.encode([self.url, self.key, sorted(self.queues)])
        return f"usher-{hashlib.sha256(identity).hexdigest()[:20]}"


def read_settings(
    queues: Sequence[str] = (), concurrency: int | None = None, env: Mapping[str, str] = os.environ
) -> WorkerSettings:
    """Check the options and variables, and raise `SettingsError` for a wrong one."""

    def get(name: str) -> str:
        return env.get(name, "").strip()

    if missing := [f"  {name}: {what}" for name, what in _NEEDED.items() if not get(name)]:
        raise SettingsError("\n".join(["Set these variables:", *missing]))
    if not re.fullmatch(r"[!-~]+", get("USHER_HANDLER_KEY")):
        raise SettingsError("USHER_HANDLER_KEY has a space or another character that no key has.")
    for queue in queues:
        if not (all(split_queue(queue)) and _is_name(queue)):
            raise SettingsError(
                f"--queue takes TYPE:STATUS, such as service_request:DECLINED, not {queue!r}."
            )
    if concurrency is not None and concurrency < 1:
        raise SettingsError("--concurrency must be at least 1.")
    name = get("USHER_WORKER_NAME") or f"{socket.gethostname()[:150]}:{os.getpid()}"
    if not _is_name(name):
        raise SettingsError("USHER_WORKER_NAME must be one line of at most 200 characters.")
    log_level = get("USHER_LOG_LEVEL").upper() or "INFO"
    if log_level not in _LEVELS:
        raise SettingsError(f"USHER_LOG_LEVEL must be one of {', '.join(_LEVELS)}.")
    return WorkerSettings(
        url=_backend_url(get("USHER_URL")),
        key=get("USHER_HANDLER_KEY"),
        broker_url=checked_broker_url(get("USHER_BROKER_URL")),
        queues=tuple(dict.fromkeys(queues)),
        concurrency=concurrency or min(max(2, os.cpu_count() or 1), 4),
        interval=_interval(get("INTERVAL_TIME_BD_REQ") or "30"),
        name=name,
        log_level=log_level,
    )


def _is_name(text: str) -> bool:
    return text.isprintable() and len(text) <= 200


def _has_address(url: str, schemes: tuple[str, ...]) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in schemes and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


# Neither address is quoted in its error, as it may hold a password.
def _backend_url(url: str) -> str:
    if not _has_address(url, ("http", "https")) or re.search(r"[@?#\s]", url):
        raise SettingsError(f"USHER_URL must be {_NEEDED['USHER_URL']}, with no user or query.")
    return url.rstrip("/").removesuffix("/api/v1/handler").removesuffix("/api/v1")


def checked_broker_url(url: str) -> str:
    is_redis = _has_address(url, ("redis", "rediss")) and re.fullmatch(
        r"/?[0-9]*", urlsplit(url).path
    )
    if not (is_redis or url.startswith("filesystem:///")):
        raise SettingsError(f"USHER_BROKER_URL must be {_NEEDED['USHER_BROKER_URL']}.")
    return url


def _interval(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= _WEEK:
        raise SettingsError(
            f"INTERVAL_TIME_BD_REQ must be seconds, above 0 and at most {_WEEK}, not {text!r}."
        )
    return seconds
