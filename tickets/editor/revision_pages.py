"""The page of one revision of a draft."""

from django.http import Http404, HttpRequest, HttpResponse

from tickets.declaring import registry
from tickets.diagnosis import words
from tickets.editor import pages
from tickets.editor.access import DRAFT, PUBLISH, page
from tickets.models import Revision
from tickets.publishing import drafts, revisions, versions


@page(DRAFT, PUBLISH)
def revision(request: HttpRequest, pk: int) -> HttpResponse:
    """It stands beside the version that it was made from or, with `?beside=draft`, the draft."""
    shown = (
        Revision.objects.filter(pk=pk, queue__in=registry.queues()).exclude(workspace="").first()
    )
    if shown is None:
        raise Http404("That revision is not kept.")
    queue = shown.queue_id
    if shown.number:
        revisions.keep(queue, shown.number)
    beside_draft = request.GET.get("beside") == "draft"
    if beside_draft:
        old = pages.Side("The draft", drafts.opened(queue).workspace, "As it is now.")
    elif version := shown.base or versions.active(queue):
        about = "What it was made from." if shown.base else "The active version."
        old = pages.Side(f"v{version.number}", version.workspace, about)
    else:
        old = pages.Side("No version", "")
    about = f"{shown.story}, {words.clock(shown.at)}. Drawn by {words.listed(shown.authors)}."
    new = pages.Side(shown.title, shown.workspace, about)
    return pages.comparison(request, queue, old, new, "revision.html", beside_draft=beside_draft)
