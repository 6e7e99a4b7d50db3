"""Making and finding handler keys."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.utils import timezone

from tickets.declaring import registry
from tickets.engine.sql import CompiledQuery, Slot
from tickets.errors import TicketError, require_known
from tickets.models import HandlerKey

MAX_NAME = 50
ROTATION_OVERLAP = timedelta(days=1)

_by_prefix = CompiledQuery(lambda: HandlerKey.objects.filter(prefix=Slot("prefix")).order_by())


def create_key(
    name: str,
    *,
    queues: Iterable[str] = (),
    capabilities: Iterable[str] = (),
    expires: datetime | None = None,
) -> tuple[HandlerKey, str]:
    """The key and its secret, which is not stored."""
    check_name(name)
    key = HandlerKey(
        name=name,
        queues=require_known("queue", [*map(registry.present_queue, queues)], registry.queues()),
        capabilities=require_known("capability", capabilities, registry.capabilities()),
        expiry_date=expires,
    )
    secret = HandlerKey.objects.assign_key(key)
    key.save()
    return key, secret


def rotate_key(old: HandlerKey) -> tuple[HandlerKey, str]:
    """A new key with the same grants. The old one works on for a while, as workers restart."""
    new = HandlerKey(
        name=old.name, queues=old.queues, capabilities=old.capabilities, expiry_date=old.expiry_date
    )
    secret = HandlerKey.objects.assign_key(new)
    new.save()
    old.expiry_date = min(filter(None, (old.expiry_date, timezone.now() + ROTATION_OVERLAP)))
    old.save(update_fields=("expiry_date",))
    return new, secret


def grant_everything(key: HandlerKey) -> None:
    """Give a key every queue and capability that is declared now."""
    key.queues, key.capabilities = registry.queues(), registry.capabilities()
    key.save(update_fields=("queues", "capabilities"))


def check_name(name: str) -> None:
    if not name.strip() or len(name) > MAX_NAME or not name.isprintable():
        raise TicketError("bad_name", f"A name is 1 to {MAX_NAME} printable characters.")


def prefix_of(secret: str) -> str:
    """The part of a secret by which its key or token is found. It is empty if none could be."""
    prefix = secret.partition(".")[0]
    return prefix if prefix.isascii() and prefix.isalnum() else ""


def find_key(secret: str) -> HandlerKey | None:
    """The key with this secret, even if it has expired or been revoked."""
    if not (prefix := prefix_of(secret)):
        return None
    for key in _by_prefix(prefix=prefix):
        if isinstance(key, HandlerKey) and key.is_valid(secret):
            return key
    return None
