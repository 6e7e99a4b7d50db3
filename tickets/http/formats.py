"""How the API reads and writes, fixed so that a project's DRF settings, time zone and language do
not change it. None of this is in force while a project's own actions run."""

from datetime import UTC
from typing import Any

from django.utils import translation
from rest_framework import ISO_8601, exceptions, serializers
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.renderers import JSONRenderer
from rest_framework.settings import APISettings

# DRF's defaults. Given an empty dict, APISettings would read the project's.
DRF_DEFAULTS: Any = APISettings({"URL_FORMAT_OVERRIDE": "format"})


def untranslated() -> translation.override:
    """Within it, Django's and DRF's messages are in English, as Usher's own are."""
    return translation.override(None)


class Renderer(JSONRenderer):
    ensure_ascii = False
    compact = strict = True


class Negotiation(DefaultContentNegotiation):
    settings = DRF_DEFAULTS

    def select_parser(self, request: Any, parsers: Any) -> Any:
        if parser := super().select_parser(request, parsers):
            return parser
        with untranslated():
            raise exceptions.UnsupportedMediaType(request.content_type)


# A serializer whose times are ISO 8601 in UTC, whose decimals are text, and whose whole numbers are
# numbers. A docstring would become the description of each subclass in the OpenAPI schema.
class FixedFormats(serializers.Serializer[Any]):
    def get_fields(self) -> dict[str, Any]:
        fields = super().get_fields()
        for field in fields.values():
            if isinstance(field, serializers.DateTimeField):
                field.format, field.input_formats, field.timezone = ISO_8601, [ISO_8601], UTC
            elif isinstance(field, serializers.DecimalField | serializers.IntegerField):
                vars(field)["coerce_to_string"] = isinstance(field, serializers.DecimalField)
        return fields
