"""Two published versions beside each other, and one as a file."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.http import content_disposition_header

from tickets.diagnosis import words
from tickets.editor import pages
from tickets.editor.access import DRAFT, PUBLISH, VIEW, page
from tickets.models import Version
from tickets.publishing import versions


@page(VIEW, DRAFT, PUBLISH)
def compare(request: HttpRequest, queue: str) -> HttpResponse:
    """The query's `old` and `new` are the versions' numbers."""
    active = versions.active(queue)
    old, new = (_numbered(queue, request.GET.get(name, "")) for name in ("old", "new"))
    every = Version.objects.filter(queue=queue).order_by("-number")
    return pages.comparison(
        request,
        queue,
        _side(old, active),
        _side(new, active),
        "compare_versions.html",
        numbers=list(every.values_list("number", flat=True)),
        pickers=[("old", "From", old.number), ("new", "to", new.number)],
    )


@page(VIEW, DRAFT, PUBLISH)
def export(request: HttpRequest, pk: int) -> HttpResponse:
    """The same bytes that `usher export` writes, under the same name."""
    version = get_object_or_404(Version, pk=pk)
    disposition = content_disposition_header(True, f"{version.name}.json")
    headers = {"Content-Disposition": disposition}
    return HttpResponse(version.workspace.encode(), "application/json", headers=headers)


def _numbered(queue: str, number: str) -> Version:
    try:
        return get_object_or_404(Version, queue=queue, number=int(number))
    except ValueError:
        raise Http404("A version's number is a whole number.") from None


def _side(version: Version, active: Version | None) -> pages.Side:
    about = f"{words.clock(version.created_at)}, {version.credit}. {version.note}"
    return pages.Side(
        f"v{version.number}",
        version.workspace,
        f"Active. {about}" if version == active else about,
        reverse("tickets:editor:version", args=[version.pk]),
    )
