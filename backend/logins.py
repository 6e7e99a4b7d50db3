"""Passwords are checked only for those whom django-axes has not locked out."""

from typing import Any

from axes.backends import AxesStandaloneBackend
from django.contrib.auth.backends import ModelBackend


class ThrottledBackend(AxesStandaloneBackend, ModelBackend):
    """One backend where django-axes suggests two, so that `login()` need not be told which."""

    def authenticate(self, request: Any, *args: Any, **credentials: Any) -> Any:
        if request is not None:  # With none, it is the project's own code that asks.
            AxesStandaloneBackend.authenticate(self, request, *args, **credentials)
        return ModelBackend.authenticate(self, request, *args, **credentials)
