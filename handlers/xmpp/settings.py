"""The `USHER_XMPP_*` variables."""

import ipaddress
import os
import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Role = Literal["backend", "worker"]

_BARE_JID = re.compile(r"""[^\s"&'/:<>@]+@[^\s"&'/<>@]+""")
_SWITCH = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(
    ("0", "false", "no", "off"), False
)


class SettingsError(Exception):
    """A variable is missing or wrong. The message names it, and holds no secret."""


@dataclass(frozen=True)
class XmppSettings:
    """The XMPP account of the backend or of a worker, with the other side's as `peer`."""

    host: str
    port: int
    jid: str
    password: str = field(repr=False)
    peer: str
    tls: bool = True
    ca_file: str | None = None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def read_settings(role: Role, env: Mapping[str, str] = os.environ) -> XmppSettings | None:
    """The XMPP settings of the backend or of a worker, or None without `USHER_XMPP_HOST`."""

    def get(name: str) -> str:
        return env.get(f"USHER_XMPP_{name}", "").strip()

    host = get("HOST")
    if not host:
        return None
    own, other = ("BACKEND", "WORKER") if role == "backend" else ("WORKER", "BACKEND")
    needed = (f"{own}_JID", f"{own}_PASSWORD", f"{other}_JID")
    if missing := [f"USHER_XMPP_{name}" for name in needed if not get(name)]:
        raise SettingsError(f"USHER_XMPP_HOST is set, so set {', '.join(missing)} too.")
    for name in (f"{own}_JID", f"{other}_JID"):
        if not _BARE_JID.fullmatch(get(name)):
            raise SettingsError(f"USHER_XMPP_{name} must look like name@example.org.")
    port = get("PORT") or "5222"
    if not (re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) < 65536):
        raise SettingsError(f"USHER_XMPP_PORT must be from 1 to 65535, not {port!r}.")
    tls = _SWITCH.get(get("TLS").lower() or "on")
    if tls is None:
        raise SettingsError(f"USHER_XMPP_TLS must be on or off, not {get('TLS')!r}.")
    if not tls and not is_loopback(host):
        raise SettingsError(f"USHER_XMPP_TLS may be off only for a loopback host, not {host!r}.")
    ca_file = get("CA_FILE") or None
    if tls and ca_file:
        try:
            ssl.create_default_context(cafile=ca_file)
        except OSError as error:
            raise SettingsError(f"USHER_XMPP_CA_FILE: cannot use {ca_file!r}: {error}") from None
    return XmppSettings(
        host=host,
        port=int(port),
        jid=get(f"{own}_JID").lower(),
        password=env[f"USHER_XMPP_{own}_PASSWORD"],
        peer=get(f"{other}_JID").lower(),
        tls=tls,
        ca_file=ca_file,
    )
