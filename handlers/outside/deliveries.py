"""What the backend's built-in delivery type and a worker agree on."""

from typing import Any, Literal

from msgspec import Struct, ValidationError, convert

from handlers.outside.errors import NotTried

DELIVER = "usher.deliver"
"""The operation that sends a delivery. It has no arguments: it sends what its ticket holds."""
RECIPIENT_REFUSED = "recipient_refused"


class Envelope(Struct):
    """What a delivery sends, and where to: the field `delivery` of its ticket's context."""

    message: str
    destination: str
    kind: Literal["webhook", "mail"]
    sender: dict[str, Any]
    created_at: str
    fields: dict[str, Any]
    secrets: dict[str, Any]

    @property
    def data(self) -> dict[str, Any]:
        return self.fields | self.secrets


def envelope_in(context: dict[str, Any]) -> Envelope:
    """A delivery's envelope. Raises `NotTried` for one of a kind that this worker does not know."""
    try:
        return convert(context["delivery"], Envelope)
    except ValidationError as error:
        detail = f"This worker may be too old for the delivery, which it cannot read ({error})."
        raise NotTried("not_understood", detail) from None
