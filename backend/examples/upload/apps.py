from django.apps import AppConfig


class UploadConfig(AppConfig):
    name = "backend.examples.upload"
    default_auto_field = "django.db.models.BigAutoField"

    usher_groups = {group: ["upload.view_upload"] for group in ("Support", "Operator")}
