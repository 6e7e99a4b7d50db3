from typing import Any

from django import template
from django.contrib.auth.context_processors import PermWrapper

from tickets.desk import live, unsent

register = template.Library()


@register.inclusion_tag("usher/desk/dashboard.html", takes_context=True)
def usher_dashboard(context: template.Context) -> dict[str, Any]:
    """The dashboard, for those who may view queues."""
    request = context["request"]
    if not request.user.has_perm("tickets.view_queue"):
        return {}
    return {"figures": live.figures(request), "perms": PermWrapper(request.user)}


@register.simple_tag(takes_context=True)
def usher_unsent_reason(context: Any, action: str) -> str:
    return unsent.take(context["request"], action)
