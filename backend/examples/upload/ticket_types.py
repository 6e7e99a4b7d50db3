from collections.abc import Iterable
from datetime import timedelta
from functools import partial

from django.db import IntegrityError, transaction

from backend.examples.upload import problems
from backend.examples.upload.models import Package, Upload
from backend.examples.upload.storage import path_of
from tickets import Call, Event, Field, Operation, Refused, Setting, Status, TicketType

CHECKING, UNCONFIRMED, REGISTERED = "CHECKING", "UNCONFIRMED", "REGISTERED"
REJECTED, DISCARDED = "REJECTED", "DISCARDED"
CHECK, SETTLE = "upload.check", "upload.settle"

CONFIRM_WITHIN = Setting("UPLOAD_CONFIRM_SECONDS", 1800, "How long it waits to be confirmed.")
RETRY = Setting("UPLOAD_RETRY_SECONDS", 5, "The wait before a check that failed is tried again.")

FILES = Field("files", "number", "How many files and folders it holds.")
SHA256 = Field("sha256", help="The archive's checksum.")
MANIFEST = (Field("name"), Field("version"), Field("description", optional=True))


def _check(name: str, result: tuple[Field, ...], errors: Iterable[str], help: str) -> Operation:
    return Operation(
        f"upload.{name}",
        arguments=(Field("upload", help="The upload's id."),),
        result=result,
        errors=tuple(errors),
        retries=(RETRY.name, RETRY.name),
        changes=False,
        help=help,
    )


upload = TicketType(
    "upload",
    statuses=[
        Status(CHECKING, "A worker is inspecting the file.", handled=True),
        Status(UNCONFIRMED, "Its uploader has been asked to confirm it.", handled=True),
        Status(REGISTERED, "It is in the register.", final=True),
        Status(REJECTED, "It did not pass, and the file is deleted.", final=True),
        Status(DISCARDED, "It was not confirmed, and the file is deleted.", final=True),
    ],
    subjects=Upload.objects.all(),
    forecast=True,
    context=[
        Field("id", help="The name under which workers find the file."),
        Field("confirm_by", "datetime", "When it is discarded.", optional=True),
    ],
    settings=[
        CONFIRM_WITHIN,
        RETRY,
        Setting("UPLOAD_MAX_FILES", 1000, "The most files in an archive.", "number"),
        Setting("UPLOAD_MAX_UNPACKED_BYTES", 100 * 2**20, "Their size together.", "number"),
    ],
    events=[
        Event("confirmed", statuses=(UNCONFIRMED,), help="Its uploader wants it registered."),
        Event("declined", statuses=(UNCONFIRMED,), help="Its uploader does not."),
    ],
    operations=[
        _check(
            "list-files",
            (FILES, Field("bytes", "number", "Their size, unpacked.")),
            problems.OF_LISTING,
            "Read the archive's index.",
        ),
        _check("test-files", (SHA256,), problems.OF_TESTING, "Test each file's checksum."),
        _check("read-manifest", MANIFEST, problems.OF_READING, "Read its package.json."),
    ],
    create_permission=None,
)


@upload.context
def upload_context(row: Upload) -> dict[str, object]:
    return {"id": str(row.pk), "confirm_by": row.confirm_by}


@upload.action("note-files", capability=CHECK, source=CHECKING, arguments=[FILES])
def note_files(row: Upload, call: Call) -> None:
    """Keep what the first stage found."""
    row.files = call.arguments["files"]


@upload.action("note-checksum", capability=CHECK, source=CHECKING, arguments=[SHA256])
def note_checksum(row: Upload, call: Call) -> None:
    """Keep what the second stage found."""
    row.sha256 = call.arguments["sha256"]


@upload.action(
    "ask-to-confirm",
    capability=CHECK,
    source=CHECKING,
    target=UNCONFIRMED,
    arguments=MANIFEST,
    refusals=["already_registered"],
)
def ask_to_confirm(row: Upload, call: Call) -> None:
    """Show its uploader what was found."""
    row.name, row.version = call.arguments["name"], call.arguments["version"]
    if Package.objects.filter(name__iexact=row.name, version=row.version).exists():
        raise Refused("already_registered")
    row.description = call.arguments["description"] or ""
    row.confirm_by = call.now + timedelta(seconds=call.setting(CONFIRM_WITHIN.name))


@upload.action(
    "register",
    capability=SETTLE,
    source=UNCONFIRMED,
    target=REGISTERED,
    refusals=["already_registered"],
    outcome="registered",
)
def register(row: Upload, call: Call) -> None:
    """Put it in the register, unless another upload of this version got there first."""
    try:
        with transaction.atomic():
            Package.objects.create(upload=row, name=row.name, version=row.version)
    except IntegrityError:
        raise Refused("already_registered") from None


@upload.action(
    "reject",
    capability=SETTLE,
    source=[CHECKING, UNCONFIRMED],
    target=REJECTED,
    arguments=[Field("problem", values=tuple(problems.PROBLEMS))],
    outcome="rejected",
)
def reject(row: Upload, call: Call) -> None:
    """Something is wrong with the file."""
    row.problem = call.arguments["problem"]
    _delete_file(row)


@upload.action("give-up", capability=SETTLE, source=CHECKING, target=REJECTED, outcome="unchecked")
def give_up(row: Upload, call: Call) -> None:
    """The checks could not be run, through no fault of the file's."""
    _delete_file(row)


@upload.action(
    "discard", capability=SETTLE, source=UNCONFIRMED, target=DISCARDED, outcome="declined"
)
def discard(row: Upload, call: Call) -> None:
    """Its uploader does not want it."""
    _delete_file(row)


@upload.action("expire", capability=SETTLE, source=UNCONFIRMED, target=DISCARDED, outcome="expired")
def expire(row: Upload, call: Call) -> None:
    """Nobody confirmed it in time."""
    _delete_file(row)


def _delete_file(row: Upload) -> None:
    transaction.on_commit(partial(path_of(row.pk).unlink, missing_ok=True))
