"""The pytest fixtures. Django is set up only after plugins load, so they import late."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from tickets.testing.kit import Kit


@pytest.fixture
def usher(transactional_db: None) -> Iterator["Kit"]:
    """Commits are real, since wakes are applied after them. The shipped handlers are published."""
    from tickets.operations import install
    from tickets.testing.kit import Kit, stopped_clock

    install.prepare()
    with stopped_clock() as clock:
        yield Kit(clock)
