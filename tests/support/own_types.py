"""For tests that declare ticket types."""

import pytest

from tickets.declaring import registry
from tickets.declaring.types import declarations


@pytest.fixture
def own_types():
    """The ticket types that a test declares are forgotten after it."""
    names = {each.name for each in registry.types()}
    yield
    for each in registry.types():
        if each.name not in names:
            declarations.remove(each.name)
