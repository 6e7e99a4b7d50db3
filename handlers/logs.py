"""The form of a log line, for the web and the worker alike."""

import json
import logging
import os
from datetime import UTC, datetime

from handlers import tracing
from handlers.xmpp.settings import SettingsError

VARIABLE = "USHER_LOG_FORMAT"


def _chosen() -> str:
    return os.environ.get(VARIABLE, "").strip().lower() or "text"


def is_json() -> bool:
    return _chosen() == "json"


def check_format() -> None:
    """Raise `SettingsError` if `USHER_LOG_FORMAT` names no format."""
    if _chosen() not in ("text", "json"):
        raise SettingsError(f"{VARIABLE} must be text or json, not {_chosen()!r}.")


def formatter(text: str | None = None, datefmt: str | None = None) -> logging.Formatter:
    """The formatter that `USHER_LOG_FORMAT` asks for.

    `text` and `datefmt` are the format strings of a text log. A JSON log ignores them.
    """
    if not is_json():
        return TextFormatter(text, datefmt)
    logging.captureWarnings(True)  # Or they would be the only lines that are not JSON.
    return JsonFormatter()


class TextFormatter(logging.Formatter):
    """Spells out each second once, since a busy worker logs thousands of lines in it."""

    _latest: tuple[tuple[int, str], str] = ((0, ""), "")

    def formatTime(self, record: logging.LogRecord, datefmt: str | None = None) -> str:
        if not datefmt:  # The default form has milliseconds.
            return super().formatTime(record)
        wanted, latest = (int(record.created), datefmt), self._latest
        if latest[0] != wanted:
            latest = self._latest = wanted, super().formatTime(record, datefmt)
        return latest[1]


class JsonFormatter(logging.Formatter):
    """Writes each log record as one JSON object on one line, in ASCII.

    Of a record's `extra` it shows only `fields`, since other libraries put whole requests there.
    `fields` is a function that returns a dict, so that a text log does not pay for building it.
    """

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            "pid": record.process,
        }
        if parent := tracing.current():
            line["trace_id"], line["span_id"] = parent.split("-")[1:3]
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        if callable(fields := getattr(record, "fields", None)):
            line |= {name: value for name, value in fields().items() if name not in line}
        return json.dumps(line, default=str)
