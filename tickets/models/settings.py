"""The values of ticket types' settings, and their history. See `tickets.engine.settings`."""

from django.db import models


class TypeSettings(models.Model):
    """The settings that are in force for one ticket type."""

    type = models.CharField(max_length=50, primary_key=True)
    # One column of JSON, so that a claim reads all of it with one subquery.
    state = models.TextField()

    class Meta:
        default_permissions = ("view", "change")
        verbose_name = verbose_name_plural = "settings"

    def __str__(self) -> str:
        return f"Settings of {self.type}"


class SettingChange(models.Model):
    class Kind(models.TextChoices):
        SET = "set", "Set on the desk"
        RESET = "reset", "Reset on the desk"
        DEPLOYED = "deployed", "Deployed"

    type = models.CharField(max_length=50, db_index=True)
    name = models.TextField()
    kind = models.CharField(max_length=10, choices=Kind)
    old = models.FloatField()
    new = models.FloatField()
    actor = models.CharField(max_length=200, help_text="Empty for a value that was deployed.")
    reason = models.TextField()
    at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Change of {self.name}"


class CalendarEdition(models.Model):
    """What a business calendar said at some time. See `tickets.engine.calendars`."""

    edition = models.BigIntegerField(primary_key=True)
    timetable = models.TextField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Calendar edition {self.edition}"
