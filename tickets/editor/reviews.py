"""The pages and routes of requests for review. The routes are no public API."""

from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from msgspec import Struct

from tickets.diagnosis import words
from tickets.editor import dialog, pages, request_words
from tickets.editor.access import DRAFT, PUBLISH, author, body, page, route
from tickets.editor.api import Comment, require_no_obstacle
from tickets.models import ReviewRequest
from tickets.publishing import drafts, requests, versions

PAGE_SIZE = 50


class _Decision(Struct):
    note: Comment = ""
    seen: dict[str, requests.Seen] = {}


@page(DRAFT, PUBLISH)
def listing(request: HttpRequest) -> HttpResponse:
    every = ReviewRequest.objects.outlined()
    closed = every.exclude(state=ReviewRequest.State.OPEN).order_by("-closed_at", "-pk")
    return pages.render_page(
        request,
        "reviews.html",
        waiting=every.waiting(),
        closed=Paginator(closed, PAGE_SIZE).get_page(request.GET.get("page")),
    )


@page(DRAFT, PUBLISH)
def detail(request: HttpRequest, pk: int) -> HttpResponse:
    """One of the request's handlers, which the query's `queue` picks, beside what it replaces."""
    asked = get_object_or_404(ReviewRequest, pk=pk)
    changes = {each.queue_id: each for each in asked.changes.all()}
    if (change := changes.get(request.GET.get("queue") or min(changes))) is None:
        raise Http404("The request has no change to that status.")
    is_open = asked.state == ReviewRequest.State.OPEN
    old = pages.Side("No version", "")
    if before := versions.active(change.queue_id) if is_open else change.base:
        about = "The active version" if is_open else "The version that it was made from"
        url = reverse("tickets:editor:version", args=[before.pk])
        old = pages.Side(f"v{before.number}", before.workspace, f"{about}, {before.credit}.", url)
    new = pages.Side(str(asked), change.workspace, f"Drawn by {words.listed(change.drawn_by)}.")
    data = {
        "request": request_words.told(asked, change),
        "mayPublish": request.user.has_perm(PUBLISH),
    }
    return pages.comparison(
        request,
        change.queue_id,
        old,
        new,
        "review.html",
        data,
        asked=asked,
        is_open=is_open,
        is_own=requests.is_own(asked, author(request)),
    )


@route("GET", DRAFT, PUBLISH)
def of_queue(request: HttpRequest, queue: str) -> Any:
    shown = requests.latest(queue) + requests.published_for(queue, author(request))
    return [request_words.told(each, each.changes.get(queue=queue)) for each in shown]


@route("POST", DRAFT, PUBLISH)
def preview(request: HttpRequest, pk: int) -> Any:
    asked = get_object_or_404(ReviewRequest, pk=pk)
    requests.require_open(asked)
    parts = [
        dialog.Part(
            each.queue_id,
            each.workspace,
            each.base.number if each.base else None,
            # The revision is read first, so that a later edit stops the publish.
            drafts.current(each.queue_id).revision,
            each.drawn_by,
            request_words.caution(asked, each),
        )
        for each in asked.changes.all()
    ]
    return dialog.preview(parts, author(request), requests.channel_of(asked))


@route("POST", PUBLISH)
def publish(request: HttpRequest, pk: int) -> Any:
    asked, decision = get_object_or_404(ReviewRequest, pk=pk), body(request, _Decision)
    who = author(request)
    with requests.once(asked, requests.State.PUBLISHED, who, decision.note):
        found = requests.publish(asked, decision.seen, author=who, note=decision.note)
        require_no_obstacle(found, who)
    return {}


@route("POST", PUBLISH)
def send_back(request: HttpRequest, pk: int) -> Any:
    asked = get_object_or_404(ReviewRequest, pk=pk)
    who, comment = author(request), body(request, _Decision).note
    with requests.once(asked, requests.State.SENT_BACK, who, comment):
        requests.send_back(asked, author=who, comment=comment)
    return {}


@route("POST", DRAFT, PUBLISH)
def withdraw(request: HttpRequest, pk: int) -> Any:
    asked, who = get_object_or_404(ReviewRequest, pk=pk), author(request)
    with requests.once(asked, requests.State.WITHDRAWN, who, ""):
        requests.withdraw(asked, author=who)
    return {}
