"""A rate and a concurrency, as operators type them."""

import pytest

from handlers.outside.errors import NotTried
from handlers.outside.settings import Variables, check_limits
from handlers.wire import Limits


@pytest.mark.parametrize(
    ("rate", "limits"),
    [
        ("20/s", Limits(20, 1)),
        (" 20 / Sec\r", Limits(20, 1)),
        ("30/m", Limits(30, 60)),
        ("30/minute", Limits(30, 60)),
        ("500/h", Limits(500, 3600)),
        ("", Limits()),
    ],
)
def test_a_rate_is_read(monkeypatch, rate, limits):
    monkeypatch.setenv("USHER_SERVICE_PAY_PAL_RATE", rate)
    assert Variables("SERVICE", "pay-pal").limits() == limits


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("USHER_SERVICE_A_RATE", v) for v in ("20", "0/s", "0.5/s", "1,000/h", "5/d", "5/ms")),
        *(("USHER_DESTINATION_A_B_CONCURRENCY", v) for v in ("0", "-1", "4.5", "four", "10001")),
    ],
)
def test_a_wrong_limit_is_named_with_what_to_write(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(NotTried, match=rf"Set {name} on the worker to .*(20/s|whole number)"):
        check_limits()
