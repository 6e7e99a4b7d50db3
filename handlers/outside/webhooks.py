"""Webhooks, signed as https://www.standardwebhooks.com describes."""

import base64
import hmac
import time

import msgspec

from handlers.outside import http
from handlers.outside.deliveries import Envelope
from handlers.outside.settings import Variables

MIN_SECRET_BYTES = 24
GONE = 410


async def send(client: http.Client, envelope: Envelope, key: str) -> None:
    variables = Variables("DESTINATION", envelope.destination)
    url, headers = variables.endpoint()
    body = msgspec.json.encode(
        {
            "type": envelope.message,
            "timestamp": envelope.created_at,
            "ticket": envelope.sender,
            "data": envelope.data,
        }
    )
    now = str(int(time.time()))
    signed = f"{key}.{now}.".encode() + body
    digests = (hmac.digest(secret, signed, "sha256") for secret in _secrets(variables))
    headers |= {
        "webhook-id": key,
        "webhook-timestamp": now,
        "webhook-signature": " ".join(f"v1,{base64.b64encode(d).decode()}" for d in digests),
    }
    response = await client.request("POST", url, headers, body, read=False)
    if not response.succeeded:
        # A receiver's 401 or 404 is often a deployment under way, so only 410 means "stop".
        raise http.failure(response, permanent=response.status == GONE)


def _secrets(variables: Variables) -> list[bytes]:
    """A destination's signing secrets. It has more than one while a secret is being replaced."""
    texts = (text.removeprefix("whsec_").rstrip("=") for text in variables.get("SECRET").split())
    try:
        secrets = [base64.b64decode(t + "=" * (-len(t) % 4), validate=True) for t in texts]
    except ValueError:
        secrets = []
    if min(map(len, secrets), default=0) < MIN_SECRET_BYTES:
        raise variables.wrong("SECRET", f"whsec_ and at least {MIN_SECRET_BYTES} bytes in base64")
    return secrets
