"""The files that `usher dev` keeps in the data folder. Only their owner can read them."""

import fcntl
import os
import secrets
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import msgspec
from django.core.management import CommandError

from backend.environment import secret_key_file


def _password() -> str:
    return secrets.token_hex(12)


class Kept(msgspec.Struct):
    """What must be the same after a restart, and cannot be read back from the database."""

    admin_password: str = msgspec.field(default_factory=_password)
    xmpp_backend_password: str = msgspec.field(default_factory=_password)
    xmpp_worker_password: str = msgspec.field(default_factory=_password)
    xmpp_port: int = 0
    handler_key: str = ""
    token: str = ""
    sampled: list[str] = []
    """The examples whose sample tickets have been added."""
    people: dict[str, str] = {}


class Login(msgspec.Struct):
    username: str
    password: str


class Running(msgspec.Struct):
    """dev.json, which exists while `usher dev` is ready."""

    url: str
    admin: Login
    token: str
    handler_key: str
    pids: dict[str, int]
    """Of the children that it runs, among `web`, `xmpp` and `worker`."""
    people: dict[str, str] = {}
    """The token of each of the examples' people, by role."""


class Shared(msgspec.Struct):
    """The variables of a running `usher dev`, for the commands that are run beside it."""

    installation: list[str]
    variables: dict[str, str]


def installation() -> list[str]:
    """Two processes on one data folder use the same database if these are the same too."""
    return [os.environ.get(name, "").strip() for name in ("DJANGO_SETTINGS_MODULE", "DATABASE_URL")]


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.dev_json = path / "dev.json"
        self.worker_env = path / "worker.env"
        self.broker = path / "broker"
        self._kept = path / "secrets.json"
        self._shared = path / "variables.json"
        self._lock = path / "dev.lock"

    @contextmanager
    def occupied(self) -> Iterator[None]:
        """Hold the folder. The system frees the lock however this process ends."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._lock.open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                running = self.read_running()
                raise CommandError(
                    f"`usher dev` is already running on {self.path}"
                    f"{f', at {running.url}' if running else ''}."
                    " Stop it, or set USHER_DATA_DIR to another folder."
                ) from None
            self._forget_the_run()
            try:
                yield
            finally:
                self._forget_the_run()

    def _forget_the_run(self) -> None:
        self.dev_json.unlink(missing_ok=True)
        self._shared.unlink(missing_ok=True)

    def _is_occupied(self) -> bool:
        with self._lock.open() as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def write_shared(self, shared: Shared) -> None:
        _write_json(self._shared, shared)

    def join_running_dev(self) -> None:
        """Fill this process's unset variables from the `usher dev` that runs on its database."""
        try:
            shared = msgspec.json.decode(self._shared.read_bytes(), type=Shared)
            # One that was killed has left its file behind.
            if shared.installation != installation() or not self._is_occupied():
                return
        except (OSError, msgspec.DecodeError):
            return
        own_xmpp = os.environ.get("USHER_XMPP_HOST")
        for name, value in shared.variables.items():
            if not os.environ.get(name) and not (own_xmpp and name.startswith("USHER_XMPP_")):
                os.environ[name] = value

    def ensure_secret_key(self) -> None:
        if not secret_key_file().exists():
            _write(secret_key_file(), secrets.token_urlsafe(50).encode())

    def read_kept(self) -> Kept:
        try:
            return msgspec.json.decode(self._kept.read_bytes(), type=Kept)
        except FileNotFoundError:
            return Kept()
        except msgspec.DecodeError as error:
            raise CommandError(
                f"{self._kept} is damaged ({error}). Delete it to get new secrets."
            ) from None

    def write_kept(self, kept: Kept) -> None:
        _write_json(self._kept, kept)

    def read_running(self) -> Running | None:
        try:
            return msgspec.json.decode(self.dev_json.read_bytes(), type=Running)
        except FileNotFoundError:
            return None

    def write_running(self, running: Running) -> None:
        _write_json(self.dev_json, running)

    def write_worker_env(self, variables: Mapping[str, str]) -> None:
        lines = [f"export {name}={shlex.quote(value)}\n" for name, value in variables.items()]
        _write(self.worker_env, os.fsencode("".join(lines)))


def _write_json(path: Path, value: msgspec.Struct) -> None:
    _write(path, msgspec.json.format(msgspec.json.encode(value)) + b"\n")


def _write(path: Path, content: bytes) -> None:
    """A reader sees the old file or the new one, never half of either."""
    draft = path.with_name(f".{path.name}.new")
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
    draft.replace(path)
