"""The lists of tasks."""

from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from tickets.engine.users import name_of
from tickets.errors import TicketError
from tickets.inbox import access, pages
from tickets.worklist import MAX_SEARCH, Narrowing, Page, Worklist

PAGE_SIZE = 25

TABS = {
    "open": "To do",
    "mine": "Mine",
    "groups": "My groups",
    "others": "Others",
    "done": "Done by me",
}
FILTERS = {"type": "Kind", "status": "Step", "group": "Group", "person": "Person", "due": "Due"}


@access.page()
def page(request: HttpRequest) -> HttpResponse:
    work = Worklist(request.user)
    tabs = {key: label for key, label in TABS.items() if key != "others" or work.is_lead}
    name = request.GET.get("list", "")
    name = name if name in tabs else "open"
    people = work.people() if name == "others" else []
    choices = _choices(work, name, people)
    asked = {key: value for key in ("q", *choices) if (value := request.GET.get(key, "").strip())}
    cursor = request.GET.get("cursor", "")
    context: dict[str, Any] = {}
    try:
        found = work.page(name, _narrowing(asked), cursor=cursor, limit=PAGE_SIZE)
    except TicketError as error:
        found, context["problem"] = Page([], None), error.detail
    counts = work.counts()
    counts["open"] = counts["mine"] + counts["groups"]
    context |= {
        "list": name,
        "heading": tabs[name],
        "tabs": [
            {"name": key, "label": label, "count": counts.get(key), "url": _address(key)}
            for key, label in tabs.items()
        ],
        "items": found.items,
        "asked": asked,
        "max_search": MAX_SEARCH,
        "filters": _filters(choices, asked),
        "is_filtered": bool(asked.keys() - {"q"}),
        "clear_url": _address(name),
        "first_url": cursor and _address(name, **asked),
        "next_url": found.next and _address(name, **asked, cursor=found.next),
    }
    return pages.render(request, "list", context, status=400 if "problem" in context else 200)


@access.page()
def next_task(request: HttpRequest) -> HttpResponse:
    """It is chosen when the link is followed, as a colleague may have taken one meanwhile."""
    after = request.GET.get("after", "")
    last = int(after) if after.isdecimal() and len(after) < 19 else None
    pk = Worklist(request.user).next(last)
    return HttpResponseRedirect(pages.url("home") if pk is None else pages.url("task", pk))


def _choices(work: Worklist, name: str, people: list[tuple[Any, int]]) -> dict[str, Any]:
    """The values of each filter that applies to this list."""
    choices = work.choices()
    if name == "done":
        return {key: choices[key] for key in ("type", "status")}
    if name == "others":
        choices["person"] = [(user.get_username(), name_of(user)) for user, _ in people]
    return choices | {"due": [("overdue", "Overdue"), ("not-overdue", "Not overdue")]}


def _filters(choices: dict[str, Any], asked: dict[str, str]) -> list[dict[str, Any]]:
    """Those that are in force, or that could narrow the list."""
    found = []
    for key, options in choices.items():
        chosen = asked.get(key, "")
        if chosen or len(options) > (key in ("type", "status")):
            # A bookmark's value may be a choice no more. It still filters, so it must show.
            labels = ({chosen: chosen} if chosen else {}) | dict(options)
            found.append(
                {"name": key, "label": FILTERS[key], "chosen": chosen, "options": labels.items()}
            )
    return found


def _narrowing(asked: dict[str, str]) -> Narrowing:
    return Narrowing(
        search=asked.get("q", ""),
        overdue={"overdue": True, "not-overdue": False}.get(asked.get("due", "")),
        **{key: asked.get(key, "") for key in ("type", "status", "group", "person")},
    )


def _address(name: str, **query: str) -> str:
    return f"{pages.url('home')}?{urlencode({'list': name, **query})}"
