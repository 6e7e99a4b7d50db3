"""Turns environment variables into Django settings. Nothing here creates a file."""

import os
import re
import sys
import warnings
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from django.http.request import split_domain_port

DEFAULT_SETTINGS = "backend.settings"
SQLITE = "django.db.backends.sqlite3"
POSTGRESQL = "django.db.backends.postgresql"
LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


def choose_settings() -> None:
    """Use our settings, unless `DJANGO_SETTINGS_MODULE` names others."""
    module = os.environ.get("DJANGO_SETTINGS_MODULE") or DEFAULT_SETTINGS
    os.environ["DJANGO_SETTINGS_MODULE"] = module
    if module != DEFAULT_SETTINGS:
        # Last on the path, so that a folder of the user's cannot shadow one of our packages.
        sys.path.append(os.getcwd())


def data_dir() -> Path:
    return Path(os.environ.get("USHER_DATA_DIR") or ".usher").expanduser().resolve()


def secret_key_file() -> Path:
    return data_dir() / "secret_key"


def secret_key() -> str:
    """Empty if there is none, which Django refuses only when something is to be signed."""
    if key := os.environ.get("USHER_SECRET_KEY"):
        return key
    try:
        return secret_key_file().read_text().strip()
    except OSError:
        return ""


def allowed_hosts() -> list[str]:
    hosts = os.environ.get("USHER_ALLOWED_HOSTS", "").replace(",", " ").split()
    public = [split_domain_port(urlsplit(origin).netloc)[0] for origin in public_origins()]
    return [*public, *hosts, *LOOPBACK]


def public_origins() -> list[str]:
    """That of `USHER_PUBLIC_URL`, if it is set."""
    if not (url := os.environ.get("USHER_PUBLIC_URL", "").strip()):
        return []
    scheme, _, rest = url.lower().partition("://")
    address = rest.partition("/")[0]
    if scheme not in ("http", "https") or not split_domain_port(address)[0]:
        raise ImproperlyConfigured("USHER_PUBLIC_URL must look like https://usher.example.org.")
    return [f"{scheme}://{address}"]


def proxy_count() -> int:
    count = os.environ.get("USHER_PROXY_COUNT", "").strip() or "0"
    if not re.fullmatch("[0-9]", count):
        raise ImproperlyConfigured(
            f"USHER_PROXY_COUNT must be the number of proxies, such as 1, not {count!r}."
        )
    return int(count)


def database() -> dict[str, Any]:
    if url := os.environ.get("DATABASE_URL", "").strip():
        config = _parse_database_url(url)
    else:
        config = {"ENGINE": SQLITE, "NAME": str(data_dir() / "usher.sqlite3")}
    if config["ENGINE"] == SQLITE:
        # A DEFERRED transaction that starts to write fails at once instead of waiting its turn.
        options = {
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "PRAGMA journal_mode=WAL",
        }
    else:
        options = {"connect_timeout": 10}
        if config.get("OPTIONS", {}).get("prepare_threshold") == "None":  # A URL has only text.
            config["OPTIONS"]["prepare_threshold"] = None
    return {
        "CONN_MAX_AGE": 600,
        "CONN_HEALTH_CHECKS": True,
        **config,
        "OPTIONS": options | config.get("OPTIONS", {}),
    }


def _parse_database_url(url: str) -> dict[str, Any]:
    try:
        # The parser's warnings and errors quote the URL, password and all.
        with warnings.catch_warnings(action="ignore"):
            config: dict[str, Any] = environ.Env.db_url_config(url)
    except (ValueError, ImproperlyConfigured):
        config = {}
    if config.get("ENGINE") not in (SQLITE, POSTGRESQL) or not config.get("NAME"):
        raise ImproperlyConfigured(
            "DATABASE_URL must look like postgres://USER:PASSWORD@HOST:PORT/NAME or"
            " sqlite:////PATH. Percent-encode any of / ? # @ in the password."
        )
    return config


def examples() -> bool:
    return bool(environ.Env().bool("USHER_EXAMPLES", default=False))
