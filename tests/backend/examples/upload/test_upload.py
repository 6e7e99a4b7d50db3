import hashlib

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from backend.examples.upload.models import Package, Upload
from backend.examples.upload.samples import archive, package
from backend.examples.upload.views import MAX_BYTES
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tickets.testing.worker import InProcessWorker

START = "/examples/upload/"


def post(content, name="greeter.zip", client=None):
    return (client or Client()).post(START, {"file": SimpleUploadedFile(name, content)})


def upload(content=None, **options):
    return Upload.objects.get(pk=post(content or package(), **options).url.split("/")[-2])


def page(row):
    return Client().get(f"{START}{row.pk}/").text


def answer(row, answer="confirmed"):
    return Client().post(f"{START}{row.pk}/", {"answer": answer}, follow=True).text


@on_sqlite
def test_the_page_shows_each_stage_while_the_pass_runs(database, clock):
    row, shown = upload(), []

    class Watched(InProcessWorker):
        def send(self, method, path, body):
            if path == "actions/":
                shown.append(page(row))
            return super().send(method, path, body)

    Watched().drain()
    stages = ["0%: Opening the archive", "30%: Testing its files", "80%: Reading package.json"]
    assert all(f">{stage}<" in html for stage, html in zip(stages, shown, strict=True))


def test_a_confirmed_upload_is_registered_once(usher, folder):
    row = upload(content := package())
    usher.skip(minutes=29)
    assert all(text in page(row) for text in ("greeter.zip", "1.0.0", "Says hello.", "<button"))
    assert not Package.objects.exists()
    assert "<button" not in answer(row)
    answer(row, "declined")
    usher.run()
    assert usher.statuses(row) == ["CHECKING", "UNCONFIRMED", "REGISTERED"]
    assert "<h1>Registered" in answer(row)
    assert Package.objects.get().upload.sha256 == hashlib.sha256(content).hexdigest()
    assert [file.read_bytes() for file in folder.iterdir()] == [content]


@on_sqlite
@pytest.mark.parametrize("outcome", ["expired", "declined"])
def test_an_upload_that_is_not_confirmed_is_discarded(usher, folder, outcome):
    row = upload()
    answer(row)  # Nobody has seen what was found yet.
    usher.run()
    if outcome == "expired":
        usher.clock.advance(minutes=30)
    else:
        answer(row, "declined")
    answer(row)
    usher.run()
    assert usher.ticket(row).outcome == outcome and "<h1>Discarded" in page(row)
    assert not Package.objects.exists() and not any(folder.iterdir())


@on_sqlite
def test_a_wrong_file_is_rejected_with_its_cause_and_deleted(usher, folder, settings):
    settings.UPLOAD_MAX_UNPACKED_BYTES = 2**20
    rows = {
        "not a zip archive": upload(b"Some notes."),
        "too many files": upload(archive({str(n): "" for n in range(1001)})),
        "too large once unpacked": upload(archive({"zeros": bytes(2**20 + 1)})),
        "is damaged": upload(package().replace(b"hello.txt", b"hallo.txt", 1)),
        "has no package.json": upload(archive({"zeros": bytes(2**20)})),
    }
    usher.run()
    for cause, row in rows.items():
        assert usher.statuses(row) == ["CHECKING", "REJECTED"] and cause in page(row)
    assert not any(folder.iterdir())


def test_a_version_is_registered_once_however_it_is_spelled(usher):
    first, rival = upload(), upload(package(name="Greeter", description=None))
    usher.run()
    answer(first)
    answer(rival)
    usher.run()
    late = upload(package(name="GREETER"))
    usher.run()
    assert usher.statuses(rival) == ["CHECKING", "UNCONFIRMED", "REJECTED"]
    assert usher.statuses(late) == ["CHECKING", "REJECTED"]
    assert all("registered already" in page(row) for row in (rival, late))
    assert Package.objects.get().upload == first


@on_sqlite
@pytest.mark.parametrize(("mended", "title"), [(True, "Is this right?"), (False, "not be checked")])
def test_a_worker_that_cannot_see_the_file_tries_again(usher, folder, mended, title):
    row = upload()
    moved = folder.rename(folder.with_name("elsewhere"))
    usher.skip(seconds=6)
    assert "<progress" in page(row)
    if mended:
        moved.rename(folder)
    usher.skip(seconds=4)
    assert title in page(row)


@on_sqlite
def test_a_file_that_is_too_large_or_empty_or_forged_is_not_kept(usher, folder):
    assert "10 MiB at most" in post(bytes(MAX_BYTES + 1)).context["form"].errors["file"][0]
    assert post(bytes(2 * MAX_BYTES)).status_code == 413
    assert "is empty" in post(b"").text
    forger = Client(enforce_csrf_checks=True)
    assert post(package(), client=forger).status_code == 403
    assert not Upload.objects.exists() and not folder.exists()
    assert forger.post(f"{START}{upload(bytes(MAX_BYTES)).pk}/").status_code == 403


@on_sqlite
def test_markup_stays_text_for_visitors_and_staff(usher):
    row = upload(package(description="<script>x</script>"), name="<img src=x>.zip")
    usher.run()
    asked = page(row)
    answer(row)
    usher.run()
    staff = Client()
    staff.force_login(member_of("Support"))
    desk = staff.get(f"/admin/upload/upload/{row.pk}/change/").text
    for html in (asked, desk, Client().get(START).text):
        assert "&lt;script&gt;x" in html
        assert "<script>x" not in html and "<img src=x" not in html
