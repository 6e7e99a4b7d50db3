"""Checks of the settings, and of the servers that Usher stands on."""

import asyncio
import logging
import os
import secrets
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from django.core import checks
from django.db import Error, connection

from handlers.wire import Hint
from handlers.worker.marks import RedisMarks
from handlers.worker.settings import checked_broker_url
from handlers.xmpp.settings import Role, SettingsError, XmppSettings, read_settings
from tickets.models import Installation
from tickets.operations.doctor.findings import Finding, cause, failed, ok, unchecked
from tickets.operations.health import is_read_only, unmigrated_apps

ARRIVAL_SECONDS = 5
_MEND = "Correct that, and run this again."


def settings() -> Iterator[Finding]:
    found = checks.run_checks(databases=[])  # The database has a check of its own.
    errors = [each for each in found if each.is_serious() and not each.is_silenced()]
    for error in errors:
        yield failed(f"{error.msg} ({error.id})", error.hint or _MEND)
    if not errors:
        yield ok("Django's system checks pass.")


def database() -> Iterator[Finding]:
    name = connection.settings_dict["NAME"]
    # To connect would create it.
    if connection.vendor == "sqlite" and not os.path.exists(name):
        fix = "Run `usher dev` or `usher migrate`, or set USHER_DATA_DIR or DATABASE_URL."
        yield failed(f"There is no database at {name}.", fix)
        return
    try:
        connection.introspection.table_names()
    except Error as error:
        fix = "Start the database, or correct DATABASE_URL."
        yield failed(f"Cannot use {name}: {cause(error)}.", fix)
        return
    if is_read_only():
        yield failed(f"{name} is read-only.", "Point DATABASE_URL at the primary server.")
        return
    yield ok(f"{connection.display_name} answers for {name}.")


def migrations() -> Iterator[Finding]:
    if behind := unmigrated_apps():
        yield failed(f"Not migrated: {', '.join(behind)}.", "Run `usher migrate`.")
    elif not Installation.objects.exists():
        yield failed("The last migrate did not finish.", "Run `usher migrate`.")
    else:
        yield ok("All are applied.")


def broker() -> Iterator[Finding]:
    if not (url := os.environ.get("USHER_BROKER_URL", "").strip()):
        yield unchecked("USHER_BROKER_URL is not set here. Set it as on a worker to check it.")
        return
    try:
        folder = checked_broker_url(url).removeprefix("filesystem://")
    except SettingsError as error:
        yield failed(str(error), _MEND)
        return
    yield _redis(url) if folder == url else _folder(Path(folder))


def _folder(folder: Path) -> Finding:
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        fix = "Start a worker, which makes the folder, or correct USHER_BROKER_URL."
        return failed(f"Cannot write in {folder}: {error.strerror}.", fix)
    return ok(f"The folder {folder} takes a write.")


def _redis(url: str) -> Finding:
    from redis import RedisError

    try:
        RedisMarks(url, "usher-doctor").place("probe", "", force=True)  # It expires by itself.
    except RedisError as error:
        return failed(f"Redis: {cause(error)}.", "Start Redis, or correct USHER_BROKER_URL.")
    return ok("Redis takes a write.")


def xmpp() -> Iterator[Finding]:
    if not os.environ.get("USHER_XMPP_HOST", "").strip():
        yield unchecked("USHER_XMPP_HOST is not set here, so workers get no hints from here.")
        return
    roles: list[Role] = ["backend", "worker"]
    held = [role for role in roles if os.environ.get(_password(role), "").strip()]
    try:
        accounts = [account for role in held or roles if (account := read_settings(role))]
    except SettingsError as error:
        yield failed(str(error), _MEND)
        return
    sender, listener = accounts[0], accounts[-1]
    where = f"{sender.host}:{sender.port}"
    # With one password, the account writes to itself.
    trip = _round_trip(replace(sender, peer=listener.jid), replace(listener, peer=sender.jid))
    if problem := asyncio.run(trip):
        yield failed(f"At {where}, {problem}.", _xmpp_fix(problem))
        return
    yield ok(f"A hint went from {sender.jid} through {where} to {listener.jid}.")
    for role in roles:
        if role not in held:
            yield unchecked(f"The {role}'s account, since {_password(role)} is not set here.")


def _password(role: Role) -> str:
    return f"USHER_XMPP_{role.upper()}_PASSWORD"


def _xmpp_fix(problem: str) -> str:
    if "password" in problem:
        return "Register that account on the server, or correct its USHER_XMPP_*_PASSWORD."
    if "certificate" in problem or "TLS" in problem:
        return (
            "Give the server a certificate for the accounts' domain, leave USHER_XMPP_TLS on,"
            " and name a private authority in USHER_XMPP_CA_FILE."
        )
    if "arrive" in problem:
        return "Let the server pass headline messages between the two accounts."
    return "Start the XMPP server, or correct USHER_XMPP_HOST, its port and the accounts' domain."


async def _round_trip(sender: XmppSettings, listener: XmppSettings) -> str:
    """What went wrong, if anything."""
    from handlers.xmpp.client import Connection

    logging.getLogger("usher.xmpp").setLevel(logging.ERROR)  # It would say "trying again".
    # The workers hear it too, and do nothing about a ticket that has left a queue.
    hint, heard = Hint("ticket.moved", f"doctor:{secrets.token_hex(8)}"), set[Hint]()
    online: set[str] = set()
    sending = Connection(sender, lambda: online.add("sender"))
    listening = Connection(listener, lambda: online.add("listener"), heard.add)
    ends = [sending, listening]
    tasks = [asyncio.create_task(end.run()) for end in ends]
    try:
        while len(online) < len(ends):
            if problem := sending.problem or listening.problem:
                return problem
            await asyncio.sleep(0.02)
        # Prosody drops a headline to the sender's own account, unless it names a resource.
        sending.send(hint, listening.address if sender.jid == listener.jid else listener.jid)
        async with asyncio.timeout(ARRIVAL_SECONDS):
            while hint not in heard:
                await asyncio.sleep(0.02)
    except TimeoutError:
        return f"a hint from {sender.jid} did not arrive at {listener.jid}"
    finally:
        for task in tasks:
            task.cancel()
    return ""
