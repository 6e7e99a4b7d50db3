"""Giving one task to someone else, and a lead's handing over of all of a person's."""

from collections import Counter
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from tickets import engine
from tickets.diagnosis.words import count
from tickets.engine.users import name_of, user_called
from tickets.inbox import access, changes, pages
from tickets.models import Ticket
from tickets.worklist import MAX_SEARCH, Narrowing, Worklist

MAX_SAMPLED = 4
"""Of a person's tasks, so many are asked who could take them."""
MAX_REASONS = 5


@access.page(posts=True)
def reassign(request: HttpRequest, pk: int) -> HttpResponse:
    if request.method == "POST":
        return _assign(request, pk)
    if (task := pages.find(request, pk)) is None:
        return pages.missing(request)
    if not task.may_assign:
        return HttpResponseRedirect(pages.url("task", pk))
    people = _people(request, [task.item.ticket], but=task.item.assignee)
    return pages.render(
        request, "reassign", {"task": task, **people, **changes.seen(request, task)}
    )


def _assign(request: HttpRequest, pk: int) -> HttpResponse:
    if (ticket := changes.ticket_for(request, pk)) is None:
        return pages.missing(request)
    if (to := user_called(request.POST.get("to", ""))) is None:
        return pages.tell(request, pages.url("reassign", pk), "error", "Choose a person.")
    return changes.make(
        request,
        ticket,
        lambda stay, seen: engine.assign(pk, to, by=request.user, stay=stay, revision=seen),
        done=f"Task {pk} is assigned to {name_of(to)}.",
        not_done=f"Task {pk} was not reassigned.",
        stays=to == request.user,
    )


@access.page(posts=True)
def hand_over(request: HttpRequest) -> HttpResponse:
    work = Worklist(request.user)
    if not work.is_lead:
        return pages.missing(request)
    holders, username = work.people(), request.GET.get("person", "")
    person, number = next(
        (each for each in holders if each[0].get_username() == username), (None, 0)
    )
    if person is None and username:
        text = "That person has no tasks that you lead, so there is nothing to hand over."
        return pages.tell(request, pages.url("hand-over"), "warning", text)
    if person is None:
        return pages.render(request, "holders", {"holders": holders})
    if request.method == "POST":
        return _hand_over(request, person)
    items = work.page("others", Narrowing(person=username)).items
    kinds = {(item.type.name, item.status): item.ticket for item in items}
    sample = list(dict.fromkeys([*kinds.values(), *(item.ticket for item in items)]))
    people = _people(request, sample[:MAX_SAMPLED], but=person)
    if number > MAX_SAMPLED:
        # Someone may suit only a task that was not asked about, so a whole username is taken.
        people["has_more"], wanted = True, user_called(people["search"])
        if wanted and wanted.is_active and wanted not in (person, *people["people"]):
            people["people"].insert(0, wanted)
    return pages.render(request, "hand_over", {"person": person, "number": number, **people})


def _hand_over(request: HttpRequest, person: Any) -> HttpResponse:
    to = user_called(request.POST.get("to", ""))
    if to == person or (to is None and "release" not in request.POST):
        return pages.tell(request, request.get_full_path(), "error", "Choose a person.")
    given, kept = engine.hand_over(person, to, by=request.user)
    where = f"to {name_of(to)}" if to else "back to the groups"
    text = f"{count(len(given), 'task')} of {name_of(person)} went {where}."
    others = {"list": "others"}
    if kept:
        reasons = Counter(error.detail for error in kept.values()).most_common(MAX_REASONS)
        text += f" {len(kept)} did not. " + " ".join(detail for detail, _ in reasons)
        others["person"] = person.get_username()
    address = f"{pages.url('home')}?{urlencode(others)}"
    return pages.tell(request, address, "warning" if kept else "good", text)


def _people(request: HttpRequest, tickets: Iterable[Ticket], *, but: Any) -> dict[str, Any]:
    """The context of `people.html`: those who could take one of these tasks."""
    search = request.GET.get("q", "").replace("\0", "").strip()[:MAX_SEARCH]
    answers = [engine.assignable(ticket, search=search) for ticket in tickets]
    users = {user for answer in answers for user in answer.users} - {but}
    return {
        "people": sorted(users, key=lambda user: name_of(user).casefold()),
        "has_more": not all(answer.complete for answer in answers),
        "search": search,
    }
