import pytest
from django.test import Client

from tests.support.backend import member_of


@pytest.fixture
def support(database, clock):
    client = Client()
    client.force_login(member_of("Support"))
    return client
