"""Application tokens, handler keys, and the workers that use the keys."""

import re
from uuid import uuid4

from django.conf import settings
from django.db import models
from rest_framework_api_key.models import AbstractAPIKey, BaseAPIKeyManager

from handlers.wire import RELEASE


class CredentialManager(BaseAPIKeyManager):
    def assign_key(self, obj: AbstractAPIKey) -> str:
        # The library makes the hash part of the primary key, which would put it in admin URLs.
        pk = obj.pk
        secret = super().assign_key(obj)
        obj.pk = pk
        return secret


class Credential(AbstractAPIKey):
    """A secret of which only the prefix and a hash are stored. It can expire, or be revoked."""

    id = models.BigAutoField(primary_key=True)  # type: ignore[assignment]

    objects = CredentialManager()  # type: ignore[assignment, misc]

    class Meta:
        abstract = True
        default_permissions = ("view", "add", "change")
        ordering = ("-created",)

    @property
    def is_usable(self) -> bool:
        return not self.revoked and not self.has_expired


class HandlerKey(Credential):
    queues = models.JSONField(default=list, blank=True)
    capabilities = models.JSONField(default=list, blank=True)


class ApplicationToken(Credential):
    """A credential for the application API. It has the permissions of its user."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.CASCADE, related_name="+")

    @property
    def is_usable(self) -> bool:
        return super().is_usable and self.user.is_active


class Installation(models.Model):
    """This database's random id, in one row. It is part of every idempotency key, because another
    database's tickets may have the same ids."""

    uuid = models.UUIDField(default=uuid4)
    # Kept here so that it binds a process whose own environment lacks the setting.
    second_person = models.BooleanField(default=False, db_default=False)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.uuid.hex


class Role(models.Model):
    """Which group Usher made for a role, such as Support. It changes no other group."""

    name = models.CharField(max_length=150, primary_key=True)
    # No constraint, so that a process of 0.1.0, which does not know this table, can delete a group.
    group = models.ForeignKey("auth.Group", models.CASCADE, related_name="+", db_constraint=False)
    given_name = models.CharField(max_length=150, help_text="What Usher last called the group.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


class Worker(models.Model):
    """A listener's latest heartbeat."""

    name = models.CharField(max_length=200, primary_key=True)
    key = models.ForeignKey(HandlerKey, on_delete=models.CASCADE, related_name="workers")
    queues = models.JSONField()
    seen_at = models.DateTimeField()
    live_until = models.DateTimeField()
    # Empty for a worker of 0.1.0, which names none. Null if the heartbeat came through a web
    # process of 0.1.0, which stores none.
    release = models.CharField(max_length=200, null=True)

    class Meta:
        default_permissions = ("view",)

    def __str__(self) -> str:
        return self.name

    @property
    def older_release(self) -> str:
        """The worker's release if that is older than the backend's, and otherwise empty."""
        if self.release == "":
            return "0.1.0"
        return self.release if self.release and _rank(self.release) < _rank(RELEASE) else ""


def _rank(release: str) -> list[int]:
    """A sort key from the numbers that begin a release's name."""
    return [int(number) for number in re.findall(r"[0-9]+", release)[:3]]
