"""The pytest fixtures. Django is set up only after plugins load, so they import late."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from tickets.testing.kit import Kit


@pytest.fixture
def usher(transactional_db: None) -> Iterator["Kit"]:
    """The test kit, with the shipped handlers published. The test's commits are real, since wakes
    are applied only after a commit."""
    from tickets.operations import install
    from tickets.testing.kit import Kit, stopped_clock

    install.prepare()
    with stopped_clock() as clock:
        yield Kit(clock)
