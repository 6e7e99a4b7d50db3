"""Checks of the ids, filters, searches and JSON that a request to the admin holds."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.admin.views.main import ORDER_VAR, SEARCH_VAR
from django.core.exceptions import ValidationError
from django.db import models
from django.http import HttpRequest
from django.utils import timezone

from tickets.declaring.arguments import is_storable_time, is_whole
from tickets.desk.once import OnceAdmin
from tickets.desk.refusals import Unusable, with_reasons
from tickets.desk.search import follow, search
from tickets.forms.fields import JsonField

MAX_SEARCH = 400

# What Django's list filters put in their links. Others, such as `regex` and `year`, can be given
# values on which the database fails.
_COMPARISONS = ("", "exact", "in", "gt", "gte", "lt", "lte")
_FLAGS = ("isnull", "isempty")
_COLUMNS = re.compile(r"(-?[0-9]{1,3}(\.-?[0-9]{1,3}){0,20})?")


class CheckedAdmin(OnceAdmin):
    """A mixin for a `ModelAdmin`. It answers 400, or finds nothing, where Django would take "1_0"
    for an id, or hand the database a value on which it fails. Its forms act once, and its search
    ignores case in any alphabet."""

    def _guarded(self, view: Callable[..., Any]) -> Callable[..., Any]:
        return with_reasons(super()._guarded(view))

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        field = self.opts.get_field(from_field) if from_field else self.opts.pk
        fits = _fits(field, str(object_id))
        return super().get_object(request, object_id, from_field or None) if fits else None

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        _refuse_nul(request)
        _check_search(request.GET.get(SEARCH_VAR, ""))
        columns = request.GET.get(ORDER_VAR, "")
        # Django hides the links of columns that are not sortable, but still obeys their addresses.
        if not _COLUMNS.fullmatch(columns) or (columns and not self.get_sortable_by(request)):
            raise Unusable("The list cannot be put in that order.")
        _check_ids(self.opts.pk, request.POST.getlist(ACTION_CHECKBOX_NAME))
        return super().changelist_view(request, extra_context)

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        _refuse_nul(request)
        for field in (*self.opts.fields, *self.opts.many_to_many):
            if field.is_relation:
                # The address of an empty form may hold its initial values.
                initial = ",".join(request.GET.getlist(field.name)).split(",")
                _check_ids(field, [pk for pk in initial + request.POST.getlist(field.name) if pk])
        return super().changeform_view(request, *args, **kwargs)

    def formfield_for_dbfield(self, db_field: Any, request: Any, **options: Any) -> Any:
        if isinstance(db_field, models.JSONField):
            options.setdefault("form_class", JsonField)
        return super().formfield_for_dbfield(db_field, request, **options)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        # The widget of a date and a time fails on any text.
        times = {each.name for each in self.opts.fields if isinstance(each, models.DateTimeField)}
        initial = super().get_changeform_initial_data(request)
        return {name: value for name, value in initial.items() if name not in times}

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        _check_search(search_term)  # Autocompletion comes here without passing the list's view.
        return search(queryset, self.get_search_fields(request), search_term), False

    def lookup_allowed(self, lookup: str, value: Any, request: Any = None) -> bool:
        return self.is_plain(lookup, value, request) and super().lookup_allowed(
            lookup, value, request
        )

    def is_plain(self, lookup: str, value: str, request: HttpRequest) -> bool:
        """Whether a lookup of a field is a comparison with a value that the field could hold. A
        filter with a parameter of its own checks that itself."""
        own = [getattr(each, "parameter_name", None) for each in self.get_list_filter(request)]
        path, comparison = follow(self.model, lookup)
        if not path or comparison in _FLAGS or lookup in own:
            return True
        values = value.split(",") if comparison == "in" else [value]
        return comparison in _COMPARISONS and all(_fits(path[-1], each) for each in values)


def _fits(field: Any, text: str) -> bool:
    while field.is_relation:
        field = field.target_field
    if isinstance(field, models.IntegerField):
        return is_whole(text) and "." not in text
    try:
        value = field.to_python(text)
    except ValidationError:
        return False
    if isinstance(value, datetime):
        return is_storable_time(value if timezone.is_aware(value) else timezone.make_aware(value))
    return "\0" not in text


def _check_ids(field: Any, ids: list[str]) -> None:
    if not all(_fits(field, pk) for pk in ids):
        raise Unusable("That is not an id.")


def _check_search(term: str) -> None:
    if len(term) > MAX_SEARCH or "\0" in term:
        raise Unusable(f"A search is up to {MAX_SEARCH} characters, none of them NUL.")


def _refuse_nul(request: HttpRequest) -> None:
    if any("\0" in each for name, values in request.GET.lists() for each in (name, *values)):
        raise Unusable("The address has a NUL character.")
