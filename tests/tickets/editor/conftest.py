import json

import pytest
from django.test import Client

from tests.support.backend import member_of
from tests.support.orders import DECLINED_QUEUE
from tickets.publishing import versions


class Author:
    """Calls one handler's routes, as the editor's scripts do."""

    def __init__(self, user, queue=DECLINED_QUEUE):
        self.client, self.root = Client(), f"/editor/handlers/{queue}/"
        self.client.force_login(user)

    def get(self, route):
        return self.client.get(f"{self.root}{route}/")

    def post(self, route, body=None, **fields):
        body = json.dumps(fields) if body is None else body
        return self.client.post(f"{self.root}{route}/", body, content_type="application/json")


@pytest.fixture
def publisher(database):
    return Author(member_of("Publisher"))


def declined(reason="return_to_booked"):
    """The active DECLINED workspace, with another reason."""
    return versions.active(DECLINED_QUEUE).workspace.replace("return_to_booked", reason)
