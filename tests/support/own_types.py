"""For tests that declare ticket types."""

import pytest

from tickets.declaring.types import declarations


@pytest.fixture
def own_types():
    """The ticket types that a test declares are forgotten after it."""
    names = set(declarations.types)
    yield
    for name in declarations.types.keys() - names:
        declarations.remove(name)
