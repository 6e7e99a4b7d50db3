"""The handler of upload:CHECKING.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import CallFailed, LongPass


# Three stages. Each stage's action commits the progress above it, which the page shows.
async def handle(ticket: LongPass) -> None:
    try:
        ticket.reason("check_the_archive")
        if ticket.begin_once("list"):
            await ticket.call(
                "upload.list-files", {"upload": ticket.field("upload.id")}, handles=["error"]
            )
            if ticket.last_call.result == "error":
                await ticket.require("reject", {"problem": ticket.last_call.code})
            # From the index alone, before anything is unpacked.
            if ticket.result("upload.list-files", "files") > ticket.setting("UPLOAD_MAX_FILES"):
                await ticket.require("reject", {"problem": "too_many_files"})
            if (
                ticket.result("upload.list-files", "bytes")
                > ticket.setting("UPLOAD_MAX_UNPACKED_BYTES")
            ):
                await ticket.require("reject", {"problem": "unpacks_too_large"})
            ticket.progress(30, text="Testing its files")
            await ticket.require(
                "note-files", {"files": ticket.result("upload.list-files", "files")}
            )
            ticket.end_once()
        if ticket.begin_once("test"):
            await ticket.call(
                "upload.test-files", {"upload": ticket.field("upload.id")}, handles=["error"]
            )
            if ticket.last_call.result == "error":
                await ticket.require("reject", {"problem": ticket.last_call.code})
            ticket.progress(80, text="Reading package.json")
            await ticket.require(
                "note-checksum", {"sha256": ticket.result("upload.test-files", "sha256")}
            )
            ticket.end_once()
        await ticket.call(
            "upload.read-manifest", {"upload": ticket.field("upload.id")}, handles=["error"]
        )
        if ticket.last_call.result == "error":
            await ticket.require("reject", {"problem": ticket.last_call.code})
        ticket.progress(100, text="Checked")
        await ticket.attempt(
            "ask-to-confirm",
            {
                "name": ticket.result("upload.read-manifest", "name"),
                "version": ticket.result("upload.read-manifest", "version"),
                "description": ticket.result("upload.read-manifest", "description"),
            },
        )
        # Only a refusal gets here.
        await ticket.require("reject", {"problem": "already_registered"})
    # A check timed out or broke, and so did its retries.
    except CallFailed:
        ticket.begin_failure()
        ticket.reason("a_check_could_not_run")
        await ticket.require("give-up")
