from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest

from tickets.builtin.schedules.ticket_type import plan, schedule
from tickets.desk.tickets import SubjectAdmin
from tickets.engine import create, lanes, wake
from tickets.errors import BadArguments
from tickets.models import Schedule, Ticket

SETTINGS = ("cron", "time_zone", "child", "inputs", "overlap", "missed")
LANE_AND_PRIORITY = ("lane", "priority")
"""Fields of the schedule's ticket, which keeps them for life. So only a new schedule has them."""


class ScheduleForm(forms.ModelForm):
    def clean_inputs(self) -> Any:
        return self.cleaned_data["inputs"] or {}

    def clean(self) -> None:
        if not self.errors:
            planned = Schedule(**{name: self.cleaned_data[name] for name in SETTINGS})
            plan(planned)
            self.instance.next_at = planned.next_at


class NewScheduleForm(ScheduleForm):
    def clean_lane(self) -> Any:
        return self._checked(lane=self.cleaned_data["lane"])

    def clean_priority(self) -> Any:
        return self._checked(priority=self.cleaned_data["priority"] or 0)

    def _checked(self, **given: Any) -> Any:
        try:
            lanes.check(**given)
        except BadArguments as error:
            raise forms.ValidationError(error.detail) from None
        [value] = given.values()
        return value


@admin.register(Schedule)
class ScheduleAdmin(SubjectAdmin):
    form = ScheduleForm
    fields = (*SETTINGS, "next_at", "last_at")
    readonly_fields = ("next_at", "last_at")
    list_display = ("__str__", "time_zone", "next_at", "ticket_status", "ticket_diagnosis")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("tickets.add_schedule")

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return self.fields if obj else (*SETTINGS, *LANE_AND_PRIORITY)

    def get_form(
        self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any
    ) -> Any:
        if obj is None:
            # The admin makes the fields, so that they have its theme's widgets.
            columns: list[Any] = [Ticket._meta.get_field(name) for name in LANE_AND_PRIORITY]
            more = {c.name: self.formfield_for_dbfield(c, request, required=False) for c in columns}
            kwargs["form"] = type("NewScheduleForm", (NewScheduleForm,), more)
        return super().get_form(request, obj, change, **kwargs)

    def save_model(self, request: HttpRequest, obj: Schedule, form: Any, change: bool) -> None:
        if not change:
            given = {name: form.cleaned_data[name] for name in LANE_AND_PRIORITY}
            create(schedule, obj, by=request.user, **given)
            return
        retimed = {"cron", "time_zone"}.intersection(form.changed_data)
        obj.save(update_fields=[*form.changed_data, *(["next_at"] if retimed else [])])
        wake(schedule, obj.ticket_id)
