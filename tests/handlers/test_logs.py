import json
import logging
import subprocess
import sys

import pytest

from handlers import logs, tracing
from handlers.record import Record
from handlers.worker.logs import log_pass
from handlers.xmpp.settings import SettingsError

NASTY = 'é"}\n{"level": "ERROR"}\u2028\x1b[2J%s\x00\ud800'


def test_users_text_stays_a_value_on_one_line(caplog):
    caplog.set_level(logging.INFO, "usher.pass")
    log_pass("job:WORKING", 7, Record("processing_error", NASTY, error_code="c", error=NASTY))
    try:
        raise ValueError(NASTY)
    except ValueError:
        logging.getLogger("other").exception("%s", NASTY, extra={"request": "with a token"})

    lines = [logs.JsonFormatter().format(record) for record in caplog.records]
    assert all(line.isascii() and line.isprintable() for line in lines)
    of_pass, other = map(json.loads, lines)
    assert (of_pass["level"], of_pass["reason"], of_pass["error"]) == ("WARNING", NASTY, NASTY)
    assert other["message"] == NASTY and other["exception"].endswith(f"ValueError: {NASTY}")
    assert "request" not in other


@pytest.mark.parametrize("datefmt", [None, "%Y-%m-%d %H:%M:%S"])
def test_each_text_line_has_its_own_time(datefmt):
    ours = logs.TextFormatter("%(asctime)s", datefmt)
    plain = logging.Formatter("%(asctime)s", datefmt)
    for at in (0, 100.25, 100.75, 101, 100.5, 3700.5):
        record = logging.makeLogRecord({"created": at, "msecs": at % 1 * 1000})
        assert ours.format(record) == plain.format(record)


def test_a_wrong_format_is_named(monkeypatch):
    monkeypatch.setenv("USHER_LOG_FORMAT", " JSON\r")
    assert logs.is_json()
    monkeypatch.setenv("USHER_LOG_FORMAT", "jason")
    with pytest.raises(SettingsError, match="USHER_LOG_FORMAT must be text or json"):
        logs.check_format()


@pytest.mark.parametrize(
    ("variables", "wanted"),
    [
        ({"SERVICE_NAME": "shop"}, False),
        ({"EXPORTER_OTLP_ENDPOINT": "x"}, True),
        ({"EXPORTER_OTLP_TRACES_ENDPOINT": "x"}, True),
        ({"TRACES_EXPORTER": "console, otlp"}, True),
        ({"EXPORTER_OTLP_ENDPOINT": "x", "TRACES_EXPORTER": "none"}, False),
        ({"EXPORTER_OTLP_ENDPOINT": "x", "SDK_DISABLED": "True"}, False),
    ],
)
def test_the_standard_variables_turn_tracing_on(variables, wanted):
    assert tracing.is_wanted({f"OTEL_{k}": v for k, v in variables.items()}) == wanted


def test_until_then_opentelemetry_is_not_imported():
    code = (
        "import sys, backend.wsgi, backend.urls, handlers.worker.pool\n"
        "print([name for name in sys.modules if name.startswith('opentelemetry')])"
    )
    env = {"USHER_SECRET_KEY": "for tests alone" * 4}
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True) == "[]\n"
