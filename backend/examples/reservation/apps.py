from django.apps import AppConfig

_LOOK = ["reservation.view_reservation"]


class ReservationConfig(AppConfig):
    name = "backend.examples.reservation"
    default_auto_field = "django.db.models.BigAutoField"

    usher_groups = {"Support": _LOOK, "Operator": _LOOK}
