"""The checks, which a worker runs. Nothing in an archive is written to disk, imported or run."""

import hashlib
import json
import re
import stat
import zlib
from pathlib import PureWindowsPath
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from backend.examples.upload.storage import FOLDER, path_of
from handlers.outside import Attempt, DeclaredError, Failure, operation

MANIFEST = "package.json"
MAX_MANIFEST_BYTES = 64 * 1024
CHUNK_BYTES = 1024 * 1024

# All that `zipfile` raises for wrong bytes. A bad offset is an OSError or a ValueError from `seek`.
_MALFORMED = (BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError)
_FIELDS = {
    "name": re.compile(r"[@a-zA-Z0-9][a-zA-Z0-9._/-]{0,99}"),
    "version": re.compile(r"[0-9][a-zA-Z0-9.+-]{0,49}"),
    "description": re.compile(r"[^\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]{0,2000}"),
}


@operation("upload.list-files")
def list_files(attempt: Attempt) -> dict[str, int]:
    """Reads only the index, so a bomb is known by its size before any of it is unpacked."""
    with _open(attempt) as archive:
        entries = archive.infolist()
    for entry in entries:
        path = PureWindowsPath(entry.filename)  # It splits at both kinds of slash.
        if path.anchor or ".." in path.parts or stat.S_ISLNK(entry.external_attr >> 16):
            raise DeclaredError("unsafe_path")
        if entry.flag_bits & 1:
            raise DeclaredError("encrypted")
        # Of the others, `zipfile` unpacks more than it is asked for.
        if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise DeclaredError("unknown_compression")
    if len({entry.filename for entry in entries}) < len(entries):
        raise DeclaredError("repeated_path")
    return {"files": len(entries), "bytes": sum(entry.file_size for entry in entries)}


@operation("upload.test-files")
def check_files(attempt: Attempt) -> dict[str, str]:
    """No file is read past the size in the index: one that is longer fails its checksum."""
    path = path_of(attempt.arguments["upload"])
    with _open(attempt) as archive:
        if sum(entry.compress_size for entry in archive.infolist()) > path.stat().st_size:
            raise DeclaredError("damaged")  # Its files overlap, or are cut short.
        try:
            for entry in archive.infolist():
                with archive.open(entry) as file:
                    while file.read(CHUNK_BYTES):
                        pass
        except _MALFORMED:
            raise DeclaredError("damaged") from None
    with path.open("rb") as whole:
        return {"sha256": hashlib.file_digest(whole, "sha256").hexdigest()}


@operation("upload.read-manifest")
def read_manifest(attempt: Attempt) -> dict[str, Any]:
    with _open(attempt) as archive, archive.open(_manifest(archive)) as file:
        content = file.read(MAX_MANIFEST_BYTES + 1)
    try:
        manifest = json.loads(content)
    except (ValueError, RecursionError):
        manifest = None
    if not isinstance(manifest, dict) or len(content) > MAX_MANIFEST_BYTES:
        raise DeclaredError("bad_manifest")
    found = {}
    for name, pattern in _FIELDS.items():
        value = "" if manifest.get(name) is None else manifest[name]
        if not isinstance(value, str) or not pattern.fullmatch(value.strip()):
            raise DeclaredError(f"bad_{name}")
        found[name] = value.strip()
    return found


def _open(attempt: Attempt) -> ZipFile:
    path = path_of(attempt.arguments["upload"])
    if not path.is_file():
        detail = f"This worker cannot see the upload. Give it the web's {FOLDER}."
        raise Failure(detail, code="not_configured")
    try:
        return ZipFile(path)
    except PermissionError:
        raise  # No fault of the archive's.
    except _MALFORMED:
        raise DeclaredError("not_an_archive") from None


def _manifest(archive: ZipFile) -> ZipInfo:
    """People zip a folder as often as its contents, and some of Windows's tools write `\\`."""
    entries = {PureWindowsPath(each.filename).parts: each for each in archive.infolist()}
    if (MANIFEST,) in entries:
        return entries[(MANIFEST,)]
    nested = [entry for parts, entry in entries.items() if parts[1:] == (MANIFEST,)]
    if len(nested) != 1:
        raise DeclaredError("no_manifest")
    return nested[0]
