from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest

from tickets.builtin.schedules.ticket_type import plan, schedule
from tickets.desk.tickets import SubjectAdmin
from tickets.engine import create, wake
from tickets.models import Schedule

SETTINGS = ("cron", "time_zone", "child", "inputs", "overlap", "missed")


class ScheduleForm(forms.ModelForm):
    def clean_inputs(self) -> Any:
        return self.cleaned_data["inputs"] or {}

    def clean(self) -> None:
        if not self.errors:
            planned = Schedule(**self.cleaned_data)
            plan(planned)
            self.instance.next_at = planned.next_at


@admin.register(Schedule)
class ScheduleAdmin(SubjectAdmin):
    form = ScheduleForm
    fields = (*SETTINGS, "next_at", "last_at")
    readonly_fields = ("next_at", "last_at")
    list_display = ("__str__", "time_zone", "next_at", "ticket_status", "ticket_diagnosis")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("tickets.add_schedule")

    def save_model(self, request: HttpRequest, obj: Schedule, form: Any, change: bool) -> None:
        if not change:
            create(schedule, obj, by=request.user)
            return
        retimed = {"cron", "time_zone"}.intersection(form.changed_data)
        obj.save(update_fields=[*form.changed_data, *(["next_at"] if retimed else [])])
        wake(schedule, obj.ticket_id)
