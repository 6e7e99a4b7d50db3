"""The project's own middleware and DRF classes."""

from types import SimpleNamespace

from django.conf import settings
from django.utils import timezone


def policy_and_zone(get_response):
    def respond(request):
        with timezone.override("Asia/Kolkata"):
            response = get_response(request)
        # As Django's own middleware and django-csp do, it keeps a policy that a view has set.
        if settings.POLICY_OVERRULES or "Content-Security-Policy" not in response:
            response["Content-Security-Policy"] = "default-src 'self'"
        return response

    return respond


def almighty_guest():
    return SimpleNamespace(is_authenticated=True, has_perm=lambda permission: True)


def never(*_, **__):
    raise AssertionError("Usher used one of the project's DRF defaults.")
