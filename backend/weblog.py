"""gunicorn's own lines, in the form that `USHER_LOG_FORMAT` asks for."""

from typing import Any

from gunicorn import glogging

from handlers import logs


class Logger(glogging.Logger):
    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        if logs.is_json():
            for handler in (*self.error_log.handlers, *self.access_log.handlers):
                handler.setFormatter(logs.formatter())
