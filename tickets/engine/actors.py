"""Who acts: a handler key, a Django user, or the application's own code."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tickets.declaring.actions import DeclaredAction
from tickets.declaring.types import TicketType
from tickets.errors import BadArguments, Forbidden
from tickets.models import HandlerKey

MAX_NAME = 200


@dataclass(frozen=True)
class Actor:
    name: str
    """The actor's name as history shows it, such as `user:ada` or `key:worker-1`."""
    key: HandlerKey | None = None
    user: Any = None

    @classmethod
    def of(cls, by: Any) -> "Actor":
        if isinstance(by, str):
            return cls(by[:MAX_NAME])
        if isinstance(by, HandlerKey):
            return cls(f"key:{by.name}", key=by)
        if not hasattr(by, "get_username"):
            given = "None" if by is None else type(by).__name__
            detail = f"`by` is a user, or a name for your own code, and not {given}."
            raise BadArguments("bad_arguments", detail)
        return cls(f"user:{by.get_username()}"[:MAX_NAME], user=by)

    def check(self, action: DeclaredAction) -> None:
        """Raise `Forbidden` unless this actor may call the action. An application's code may."""
        name, capability = action.spec.name, action.spec.capability
        if self.key is not None and capability not in self.key.capabilities:
            needs = f"needs the capability {capability}" if capability else "is for people alone"
            raise Forbidden("missing_capability", f"This key may not call {name}, which {needs}.")
        if self.user is not None:
            if not action.permission:
                raise Forbidden("missing_permission", f"{name} is for handlers alone.")
            self.require(action.permission)

    def check_create(self, ticket_type: TicketType, inputs: Mapping[str, Any]) -> None:
        """Raise `Forbidden` unless this user may create such a ticket, and all that it will."""
        for each in (ticket_type, *ticket_type.will_create(inputs)):
            if each.create_permission is None:
                detail = f"Tickets of type {each.name} are not created through the API."
                raise Forbidden("missing_permission", detail)
            self.require(each.create_permission)

    def require(self, permission: str) -> None:
        if self.user is not None and not self.user.has_perm(permission):
            raise Forbidden("missing_permission", f"This needs the permission {permission}.")
