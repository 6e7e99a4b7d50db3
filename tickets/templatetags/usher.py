from typing import Any

from django import template

from tickets.diagnosis import dashboard

register = template.Library()


@register.inclusion_tag("usher/desk/dashboard.html", takes_context=True)
def usher_dashboard(context: template.Context) -> dict[str, Any]:
    """The dashboard, for those who may view queues."""
    return dashboard.figures() if context["request"].user.has_perm("tickets.view_queue") else {}
