"""What every route shares, whatever the host project's own DRF settings are."""

import json
from collections.abc import Callable, Mapping
from typing import IO, Any, TypeVar

import msgspec
from django.core.exceptions import ValidationError
from django.db import transaction
from rest_framework import exceptions
from rest_framework.metadata import SimpleMetadata
from rest_framework.pagination import Cursor, CursorPagination
from rest_framework.parsers import BaseParser
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response

from tickets.declaring.arguments import is_whole
from tickets.engine.django_internals import explicit_ordering
from tickets.errors import Forbidden, TicketError
from tickets.http.auth import ApplicationTokenAuthentication
from tickets.http.errors import answer_error
from tickets.http.formats import DRF_DEFAULTS, Negotiation, Renderer, untranslated

Body = TypeVar("Body")

MAX_BODY_BYTES = 1024 * 1024


def read_json(stream: IO[bytes] | None, shape: type[Body], limit: int = MAX_BODY_BYTES) -> Body:
    """A request's body. An empty one counts as `{}`."""
    body = stream.read(limit + 1) if stream else b""
    if len(body) > limit:
        raise TicketError("too_large", f"A request's body may be at most {limit} bytes.")
    try:
        # Windows tools write a byte-order mark, which msgspec does not read.
        return msgspec.json.decode(body.decode(json.detect_encoding(body)) or "{}", type=shape)
    except msgspec.ValidationError as error:
        raise TicketError("bad_request", f"{str(error)[:300]}.") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise TicketError("malformed_json", f"The body is not JSON. {error}.") from None
    except RecursionError:
        raise TicketError("malformed_json", "The body nests too deeply.") from None


class JsonObjectParser(BaseParser):
    media_type = "application/json"

    def parse(self, stream: IO[Any], *args: Any, **kwargs: Any) -> Any:
        return read_json(stream, dict)


class Pages(CursorPagination):
    """By cursor, so that a late page costs no more than the first, and none counts the table."""

    page_size = 100
    page_size_query_param = "limit"
    max_page_size = 500

    def get_ordering(self, request: Request, queryset: Any, view: Any) -> tuple[str, ...]:
        return explicit_ordering(queryset) or ("id",)

    def get_page_size(self, request: Request) -> int:
        """DRF's own falls back on the default for whatever it cannot read."""
        limit, *more = request.query_params.getlist("limit") or [str(self.page_size)]
        if more or not is_whole(limit) or float(limit) < 1:
            raise exceptions.ValidationError({"limit": ["Give one whole number, of 1 or more."]})
        return int(min(float(limit), self.max_page_size))

    def decode_cursor(self, request: Request) -> Cursor | None:
        given = request.query_params.getlist("cursor")
        if given in ([], [""]):
            return None
        cursor = super().decode_cursor(request)
        # DRF skips what it cannot read in a cursor, and so would start again from the first page.
        if len(given) > 1 or not cursor or not (cursor.position or cursor.offset):
            raise exceptions.NotFound
        return cursor

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> Any:
        try:
            return super().paginate_queryset(queryset, request, view)
        except (exceptions.NotFound, ValidationError, ValueError, OverflowError):
            raise TicketError("bad_request", "That cursor is not one that `next` gave.") from None

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        cursor, limit = super().get_schema_operation_parameters(view)
        return [cursor, limit | {"schema": {"type": "integer", "minimum": 1}}]

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.get_next_link()})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        paged = super().get_paginated_response_schema(schema)
        del paged["properties"]["previous"]
        return paged


class Needs(BasePermission):
    """The Django permission that the view's `needs` names for this viewset action."""

    def has_permission(self, request: Request, view: Any) -> bool:
        # Without a token, `request.user` is whatever the project's UNAUTHENTICATED_USER gives.
        user = request.user if request.successful_authenticator else None
        if not user or not user.is_authenticated:
            return False
        permission = view.needs.get(view.action, view.needs["*"])
        if permission and not request.user.has_perm(permission):
            raise Forbidden("missing_permission", f"This needs the permission {permission}.")
        return True


class ApiMixin:
    """For a DRF viewset: tokens, JSON, paging, and errors as `{"code", "detail"}`."""

    needs: Mapping[str, str | None]
    """Permissions by viewset action, and `*` for the rest. None leaves the check to `act`."""

    authentication_classes: Any = (ApplicationTokenAuthentication,)
    permission_classes: Any = (Needs,)
    parser_classes: Any = (JsonObjectParser,)
    renderer_classes: Any = (Renderer,)
    content_negotiation_class: Any = Negotiation
    metadata_class: Any = SimpleMetadata
    settings: Any = DRF_DEFAULTS
    throttle_classes: Any = ()
    versioning_class: Any = None
    filter_backends: Any = ()
    pagination_class: Any = Pages

    @classmethod
    def as_view(cls, *args: Any, **kwargs: Any) -> Any:
        # The engine runs its own transactions, even under ATOMIC_REQUESTS.
        return transaction.non_atomic_requests(super().as_view(*args, **kwargs))  # type: ignore[misc]

    def initial(self, *args: Any, **kwargs: Any) -> None:
        with untranslated():
            super().initial(*args, **kwargs)  # type: ignore[misc]

    def http_method_not_allowed(self, *args: Any, **kwargs: Any) -> Any:
        with untranslated():
            return super().http_method_not_allowed(*args, **kwargs)  # type: ignore[misc]

    def get_exception_handler(self) -> Callable[..., Response]:
        return answer_error
