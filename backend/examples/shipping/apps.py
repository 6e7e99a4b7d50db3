from django.apps import AppConfig


class ShippingConfig(AppConfig):
    name = "backend.examples.shipping"
    default_auto_field = "django.db.models.BigAutoField"

    usher_groups = {group: ["shipping.view_shipment"] for group in ("Support", "Operator")}
