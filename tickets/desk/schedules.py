from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html_join

from handlers.runtime.secrets import HIDDEN
from tickets.builtin.schedules import outlook
from tickets.builtin.schedules.secrets import shown_inputs, with_kept_secrets
from tickets.builtin.schedules.ticket_type import ACTIVE, plan, schedule
from tickets.desk.tickets import SubjectAdmin
from tickets.engine import create, lanes, wake
from tickets.engine.actors import Actor
from tickets.errors import BadArguments, Forbidden
from tickets.models import Schedule, Ticket

SHOWN_RUNS = 5
SETTINGS = ("cron", "time_zone", "child", "inputs", "overlap", "missed")
LANE_AND_PRIORITY = ("lane", "priority")
"""Fields of the schedule's ticket, which keeps them for life. So only a new schedule has them."""


def _missing_right(user: Any, child: str) -> str:
    """Why this user may not have a schedule create such children. It is empty if they may."""
    try:
        for each in schedule.will_create({"child": child}):
            Actor.of(user).check_create(each, {})
    except Forbidden as error:
        return error.detail
    return ""


def _outlook(row: Schedule, diagnosis: str, count: int) -> str:
    """Its next times, in its own zone, and what becomes of any that have gone by."""
    if row.ticket.status != ACTIVE:
        return "None: it is stopped."
    now, zone = timezone.now(), ZoneInfo(row.time_zone)
    number = outlook.gone_by(row, now)
    then = outlook.catching_up(row, number)
    if row.ticket.paused or diagnosis == "paused":
        return f"None: it is paused, and {outlook.missed(number)}. If it is resumed now, {then}."
    lines = [
        f"{at.astimezone(zone):%a %Y-%m-%d %H:%M:%S %Z}" for at in outlook.coming(row, now, count)
    ]
    if number:
        lines.append(f"It is behind: {outlook.missed(number)}. When a worker looks, {then}.")
    return format_html_join("", "<div>{}</div>", zip(lines or ["None: it has no more times."]))


class ScheduleForm(forms.ModelForm):
    user: Any
    """Who fills it in. The admin sets it."""

    def clean_child(self) -> str:
        if why := _missing_right(self.user, self.cleaned_data["child"]):
            raise forms.ValidationError(why)
        return self.cleaned_data["child"]

    def clean_inputs(self) -> Any:
        if not isinstance(self.cleaned_data["inputs"], dict | None):
            raise forms.ValidationError("Give a JSON object.")
        inputs = self.cleaned_data["inputs"] or {}
        if self.instance.pk is None:
            return inputs
        stored = Schedule.objects.get(pk=self.instance.pk)
        if self.cleaned_data.get("child", stored.child) == stored.child:
            return with_kept_secrets(inputs, stored)
        # Another type might show the value, or send it elsewhere.
        if hidden := [name for name, value in inputs.items() if value == HIDDEN]:
            raise forms.ValidationError(f"For another child, type {hidden[0]} again.")
        return inputs

    def clean(self) -> None:
        if not self.errors:
            planned = Schedule(**{name: self.cleaned_data[name] for name in SETTINGS})
            if self.instance.pk:
                planned.ticket, planned.last_at = self.instance.ticket, self.instance.last_at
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
    change_form_template = "usher/desk/schedule.html"
    fields = ("last_at", *SETTINGS)
    readonly_fields = ("last_at",)
    list_display = (
        *("__str__", "ticket__key", "time_zone", "next_run"),
        *("ticket_status", "ticket_diagnosis"),
    )
    search_name = "{child} at {cron}"
    search_fields = ("child", "cron", "time_zone", "ticket__key")

    def next_run(self, row: Any) -> str:
        return _outlook(row, row.diagnosis_code, 1)

    def next_runs(self, row: Any) -> str:
        # A form that is shown again has put what was typed, right or wrong, into the row.
        stored = Schedule.objects.select_related("ticket").get(pk=row.pk)
        return _outlook(stored, row.diagnosis_code, SHOWN_RUNS)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        if row := context["original"]:
            context["next_runs"] = self.next_runs(row)
        return super().render_change_form(request, context, *args, **kwargs)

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
        form: Any = super().get_form(request, obj, change, **kwargs)  # A new class on each call.
        form.user = request.user
        return form

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        allowed = super().has_change_permission(request, obj)
        return allowed and not (obj and _missing_right(request.user, obj.child))

    def get_object(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        # No page gets the secrets. The form puts back those that an edit leaves hidden.
        if row := super().get_object(request, *args, **kwargs):
            row.inputs = shown_inputs(row)
        return row

    def save_model(self, request: HttpRequest, obj: Schedule, form: Any, change: bool) -> None:
        if not change:
            given = {name: form.cleaned_data[name] for name in LANE_AND_PRIORITY}
            create(schedule, obj, by=request.user, **given)
            return
        retimed = {"cron", "time_zone"}.intersection(form.changed_data)
        # The child and its inputs were checked as a pair, so neither is written without the other.
        obj.save(
            update_fields=["child", "inputs", *form.changed_data, *(["next_at"] if retimed else [])]
        )
        wake(schedule, obj.ticket_id)
