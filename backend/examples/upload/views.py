import shutil
from uuid import UUID

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt, csrf_protect

from backend.examples.upload import samples
from backend.examples.upload.models import Package, Upload
from backend.examples.upload.problems import PROBLEMS
from backend.examples.upload.storage import path_of
from backend.examples.upload.ticket_types import CHECKING, UNCONFIRMED, upload
from tickets.engine import create, send_event

MAX_BYTES = 10 * 2**20
FORM_BYTES = 4096
"""Room for what a request holds beside the file."""
TOO_LARGE = f"The file may take {MAX_BYTES // 2**20} MiB at most."

TITLES = {
    "registered": "Registered",
    "rejected": "Rejected",
    "unchecked": "It could not be checked",
    "declined": "Discarded",
    "expired": "Discarded",
}


class UploadForm(forms.Form):
    file = forms.FileField(
        label="Package",
        help_text=f"A zip archive with a package.json. {TOO_LARGE}",
        widget=forms.FileInput({"data-max": MAX_BYTES, "data-too-large": TOO_LARGE}),
    )

    def clean_file(self) -> UploadedFile:
        if self.cleaned_data["file"].size > MAX_BYTES:
            raise forms.ValidationError(TOO_LARGE)
        return self.cleaned_data["file"]


# The CSRF check reads the whole body, so it is made only after the length's.
@csrf_exempt
def start(request: HttpRequest) -> HttpResponse:
    length = request.headers.get("Content-Length", "")
    if length.isdecimal() and int(length) > MAX_BYTES + FORM_BYTES:
        return _form_page(request, UploadForm(), TOO_LARGE, status=413)
    return _receive(request)


@csrf_protect
def _receive(request: HttpRequest) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if not form.is_valid():
        return _form_page(request, form)
    file = form.cleaned_data["file"]
    row = Upload(file_name=file.name, size=file.size)
    path = path_of(row.pk)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        # The file first, since a worker may look for it the moment that the ticket exists.
        with path.open("xb") as stored:
            shutil.copyfileobj(file, stored)
        create(upload, row, by="visitor")
    except Exception:
        path.unlink(missing_ok=True)
        raise
    return redirect("upload:show", row.pk)


def _form_page(
    request: HttpRequest, form: UploadForm, error: str = "", status: int = 200
) -> HttpResponse:
    packages = Package.objects.select_related("upload").order_by("-pk")[:20]
    context = {"title": "Upload a package", "form": form, "error": error, "packages": packages}
    return render(request, "upload/start.html", context, status=status)


@never_cache
def show(request: HttpRequest, pk: UUID) -> HttpResponse:
    row = get_object_or_404(Upload.objects.select_related("ticket"), pk=pk)
    ticket = row.ticket
    # An event beats a deadline that no worker has seen yet, so the page keeps it too.
    in_time = row.confirm_by is not None and timezone.now() < row.confirm_by
    asking = ticket.status == UNCONFIRMED and in_time
    if request.method == "POST":
        if asking and (answer := request.POST.get("answer")) in ("confirmed", "declined"):
            # One id for both answers, so the first counts and any other is a duplicate.
            send_event(ticket, answer, id="answer", by="visitor")
        return redirect(f"{request.path}?answered")
    asking = asking and "answered" not in request.GET
    if ticket.status == CHECKING:
        title = "Checking your upload"
    else:
        title = "Is this right?" if asking else TITLES.get(ticket.outcome, "One moment")
    context = {"title": title, "upload": row, "asking": asking, "why": PROBLEMS.get(row.problem)}
    return render(request, "upload/show.html", context | {"ticket": ticket})


def sample(request: HttpRequest) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="greeter.zip"'}
    return HttpResponse(samples.package(), "application/zip", headers=headers)
