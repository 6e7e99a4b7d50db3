"""Values that parsers misread or databases choke on, and ways to put them in a good request."""

import json
import random
from contextlib import contextmanager

from django.db import transaction

TEXTS = (
    *("", " ", "\0", "a\0", "1_0", "\u0661", "1.9", "-1", "nan", "1e400", "(", "x" * 3000),
    *(str(2**31), str(2**63), "9" * 5000, "2031-01-01T00:00:00+23:00"),
    *("0001-01-01T00:00:00+01:00", "9999-12-31T23:59:59-01:00", "9999-12-31T23:59:59Z"),
)
VALUES = (
    *(*TEXTS, "\ud800", None, True, 0, -1, 1.9, 2**31, 2**63, 1e300, 10**400, [], {}),
    *([[10**400]], {"\0": ["\0"]}, json.loads("[" * 400 + "]" * 400)),
)


def near(good):
    """Every copy of a JSON object or list that has one part replaced by an awkward value."""
    for key, part in good.items() if isinstance(good, dict) else enumerate(good):
        for value in (*VALUES, *(near(part) if isinstance(part, dict | list) else ())):
            copy = good.copy()
            copy[key] = value
            yield copy


def some(cases, count):
    """The same `count` of them on every run."""
    cases = list(cases)
    return random.Random(7).sample(cases, min(count, len(cases)))


@contextmanager
def undone():
    """Roll back what a request does, so that the next finds the rows as they were."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def assert_clear(response, request):
    """A JSON route's answer is no server error, and if it is an error it says which and why."""
    told = (response.status_code, response.content[:200], ascii(request)[:600])
    assert response.status_code < 500, told
    if response.status_code >= 400:
        assert response.json()["code"] and response.json()["detail"], told
