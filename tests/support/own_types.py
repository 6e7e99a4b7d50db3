"""For tests that declare ticket types."""

import pytest

from tickets.declaring.types import declarations
from tickets.operations import groups, install


@pytest.fixture
def own_types():
    """The ticket types that a test declares are forgotten after it."""
    names = set(declarations.types)
    yield
    for name in declarations.types.keys() - names:
        declarations.remove(name)


def install_own_types():
    """What `migrate` does for the types that a test has declared. It leaves out the shipped
    handlers and the groups, which the test's database has already, and which are slow to check."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(install, "shipped_workspaces", list)
        patch.setattr(groups, "grant", list)
        install.prepare()
