from django.apps import AppConfig

_LOOK = ["accounts.view_signup", "accounts.view_emailchange", "accounts.view_notice"]


class AccountsConfig(AppConfig):
    name = "backend.examples.accounts"
    default_auto_field = "django.db.models.BigAutoField"

    usher_groups = {"Support": _LOOK, "Operator": _LOOK}

    def ready(self) -> None:
        from backend.examples.accounts import link_pages  # noqa: F401 (importing declares them)
