from django.apps import AppConfig

_LOOK = ["throughput.view_report"]


class ThroughputConfig(AppConfig):
    name = "backend.examples.throughput"
    default_auto_field = "django.db.models.BigAutoField"

    usher_groups = {
        "Support": _LOOK,
        "Operator": _LOOK,
        "Application": [*_LOOK, "throughput.add_report"],
    }
