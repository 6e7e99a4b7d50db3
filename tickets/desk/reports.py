"""The page of a type's report, on which each figure leads to its tickets."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.http import urlencode

from tickets.declaring import registry
from tickets.declaring.types import TicketType
from tickets.desk import charts, filters
from tickets.desk.base import ReadOnlyPage
from tickets.desk.charts import Part
from tickets.editor.maps import status_map, types_in_order
from tickets.errors import TicketError
from tickets.models import Report, Ticket
from tickets.reporting import Figures, Period, figures, visible_types

TONES = 8
STEP_LABELS = {"hour": "%H:%M", "day": "%b %d", "week": "%b %d", "month": "%b %Y"}
_UNITS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))


@admin.register(Report)
class ReportAdmin(ReadOnlyPage):
    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return bool(visible_types(request.user))

    def get_urls(self) -> list[URLPattern]:
        return [path("", self.admin_site.admin_view(self._page), name="tickets_report_changelist")]

    def _page(self, request: HttpRequest) -> HttpResponse:
        visible = {each.name: each for each in visible_types(request.user)}
        types = [visible[each.name] for each in types_in_order() if each.name in visible]
        if not types:
            raise PermissionDenied
        if (name := request.GET.get("type") or types[0].name) not in visible:
            raise PermissionDenied if registry.find(name) else Http404
        ticket_type, zone = visible[name], timezone.get_current_timezone()
        lists = self._lists(request, ticket_type)
        asked = {key: request.GET.get(key, "") for key in ("from", "to", "list")}
        chosen_list = asked["list"] if asked["list"] in lists else next(iter(lists), "")
        context: dict[str, Any] = {
            "title": f"Report: {ticket_type.label}",
            "types": types,
            "type": ticket_type,
            "asked": asked,
            "zone": zone,
            **{f"{key}_is_date": _fits_a_date_field(asked[key]) for key in ("from", "to")},
            "lists": list(lists),
            "list": chosen_list,
            "presets": _presets({"type": name, "list": chosen_list}),
        }
        try:
            report = figures(ticket_type, Period.read(asked["from"], asked["to"], zone))
        except TicketError as error:
            page = self.render(request, "report.html", **context, problem=error.detail)
            page.status_code = 400
            return page
        if not asked["from"]:
            asked["from"] = timezone.localdate(report.period.start).isoformat()
        links = Links(lists.get(chosen_list, ""), report.period)
        return self.render(request, "report.html", **context, **_shown(ticket_type, report, links))

    def _lists(self, request: HttpRequest, ticket_type: TicketType) -> dict[str, str]:
        """The start of an address for each list that can show this user the type's tickets. That
        of tickets comes first, since it also has those whose subject is gone."""
        site, found = self.admin_site, {}
        subjects: list[Any] = [] if ticket_type.subjects is None else [ticket_type.subjects.model]
        for model in [Ticket, *subjects]:
            if not site.is_registered(model):
                continue
            page: Any = site.get_model_admin(model)
            meta = page.opts
            has = page.get_list_filter(request)
            by_type = filters.TypeFilter in has
            is_exact = all(each in has for each in filters.FOR_REPORTS) and (
                by_type or page.ticket_types() == [ticket_type]
            )
            if not (is_exact and page.has_view_permission(request)):
                continue
            view = f"admin:{meta.app_label}_{meta.model_name}_changelist"
            query = f"type={ticket_type.name}&" if by_type else ""
            found[str(meta.verbose_name_plural)] = f"{reverse(view, current_app=site.name)}?{query}"
        return found


@dataclass(frozen=True)
class Links:
    list_url: str
    period: Period

    def to(self, period: Period | None = None, **chosen: str) -> str:
        """It is empty for a user who may open no list."""
        query = urlencode({**chosen, "period": filters.period_value(period or self.period)})
        return self.list_url and f"{self.list_url}{query}"

    def figure(self, count: int, period: Period | None = None, **chosen: str) -> dict[str, str]:
        return {"text": f"{count:,}", "url": self.to(period, **chosen) if count else ""}


def duration(seconds: float) -> str:
    """In its two largest units."""
    if seconds < 10:
        return f"{round(seconds, 2):g} s"
    left = round(seconds)
    parts: list[str] = []
    for unit, size in _UNITS:
        number, left = divmod(left, size)
        if number or parts:
            parts.append(f"{number} {unit}" if number else "")
    return " ".join(parts[:2]).strip()


def _fits_a_date_field(text: str) -> bool:
    try:
        return not text or date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def _presets(kept: dict[str, str]) -> list[tuple[str, str]]:
    today, day = timezone.localdate(), timedelta(1)
    monday, first = today - today.weekday() * day, today.replace(day=1)
    periods = {
        "Today": (today, ""),
        "This week": (monday, ""),
        "Last week": (monday - 7 * day, monday - day),
        "This month": (first, ""),
        "Last month": ((first - day).replace(day=1), first - day),
    }
    return [
        (label, urlencode(kept | {"from": str(start), "to": str(end)}))
        for label, (start, end) in periods.items()
    ]


def _shown(ticket_type: TicketType, report: Figures, links: Links) -> dict[str, Any]:
    rows = {name: _status_row(ticket_type, report, links, name) for name in report.statuses}
    outcomes = report.outcomes
    finished = sum(outcomes.values())
    tones = {name: min(n + 1, TONES) for n, name in enumerate(outcomes)}
    return {
        "period": filters.period_in_words(report.period),
        "unit": report.unit,
        "arrivals": links.figure(report.arrivals),
        "finished": links.figure(finished, outcome=filters.ANY_OUTCOME),
        "outcomes": [
            (name, tones[name], links.figure(count, outcome=name), f"{count / finished:.0%}")
            for name, count in outcomes.items()
        ],
        "endings": _ending_rows(ticket_type, report, links),
        "may_end_twice": any(each.resting for each in ticket_type.statuses.values()),
        "rows": rows.values(),
        "map": status_map(
            ticket_type.describe(), lambda status, ends: rows[status.name] | {"ends": ends}
        ),
        **_charts(report, links, tones),
    }


def _ending_rows(ticket_type: TicketType, report: Figures, links: Links) -> list[dict[str, Any]]:
    totals = Counter[str]()
    for each in report.endings:
        totals[each.action] += each.count
    return [
        {
            "action": name,
            "help": ticket_type.actions[name].spec.help if name in ticket_type.actions else "",
            "total": links.figure(total, ended_by=name),
            "share": f"{total / totals.total():.0%}",
            "sources": [
                (each.source, links.figure(each.count, ended_by=name, ended_from=each.source))
                for each in report.endings
                if each.action == name and each.source
            ],
        }
        for name, total in totals.most_common()
    ]


def _status_row(
    ticket_type: TicketType, report: Figures, links: Links, name: str
) -> dict[str, Any]:
    stays, status = report.statuses[name], ticket_type.statuses.get(name)
    left = links.to(entered=name, stays="ended")
    times = {"median": stays.median_seconds, "p95": stays.p95_seconds}
    return {
        "name": name,
        "words": name.split("_"),
        "status": status,
        "tickets": links.figure(stays.tickets, entered=name),
        "times": f"{stays.entered:,}" if stays.entered > stays.tickets else "",
        "open": links.figure(stays.open, entered=name, stays="open"),
        **{key: {"text": duration(s), "url": left} for key, s in times.items() if s is not None},
    }


def _charts(report: Figures, links: Links, tones: dict[str, int]) -> dict[str, Any]:
    labels, arrivals, outcomes, table = [], [], [], []
    for step in report.steps:
        period, words = step.period, filters.period_in_words(step.period)
        labels.append(f"{timezone.localtime(period.start):{STEP_LABELS.get(report.unit, '%Y')}}")
        arrivals.append(
            [Part(step.arrivals, f"{step.arrivals:,} arrived, {words}", links.to(period))]
        )
        counts = {name: step.outcomes[name] for name in tones}
        outcomes.append(
            [
                Part(n, f"{n:,} {name}, {words}", links.to(period, outcome=name), tones[name])
                for name, n in counts.items()
            ]
        )
        ended = [links.figure(n, period, outcome=name) for name, n in counts.items()]
        table.append((words, [links.figure(step.arrivals, period), *ended]))
    top = charts.highest_mark(arrivals, outcomes)
    return {
        "arrivals_chart": charts.chart(labels, arrivals, top),
        "outcomes_chart": charts.chart(labels, outcomes, top),
        "steps": table,
    }
