"""Filters for the inbox's templates."""

from datetime import datetime

from django import template
from django.utils import timezone
from django.utils.html import format_html

from tickets.diagnosis import words
from tickets.engine.users import name_of
from tickets.worklist.values import time_in_words

register = template.Library()
register.filter("name", name_of)


@register.filter
def moment(at: datetime) -> str:
    """A time with the name of its zone."""
    return format_html('<time datetime="{}">{}</time>', at.isoformat(), time_in_words(at))


@register.filter
def distance(at: datetime) -> str:
    """How far a time is from now, either way."""
    return words.span(*sorted((at, timezone.now())))
