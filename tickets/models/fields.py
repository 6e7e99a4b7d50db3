from typing import Any

import msgspec
from django.db import models


class JsonText(models.TextField):
    """JSON that is only ever read whole. Unlike PostgreSQL's own type, text takes any JSON: one
    NUL in a payload would otherwise fail its whole batch."""

    def from_db_value(self, value: str | None, *_: Any) -> Any:
        return None if value is None else msgspec.json.decode(value)

    def to_python(self, value: Any) -> Any:
        return msgspec.json.decode(value) if isinstance(value, str) else value

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else msgspec.json.encode(value).decode()

    def value_to_string(self, obj: models.Model) -> Any:
        return self.get_prep_value(self.value_from_object(obj))
