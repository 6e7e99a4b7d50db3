from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.module_loading import autodiscover_modules

from handlers import tracing


class TicketsConfig(AppConfig):
    name = "tickets"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from tickets.declaring import checks, form_checks, task_checks  # noqa: F401 (importing registers them)
        from tickets.operations import breakage, install  # noqa: F401 (it has a check too)

        tracing.start("usher-web")
        autodiscover_modules("ticket_types")
        post_migrate.connect(install.after_migrate, sender=self)
