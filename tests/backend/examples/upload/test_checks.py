"""The worker's three checks, on archives as people and programs make them."""

import io
import json
import random
import stat
import struct
import uuid
from zipfile import ZIP_BZIP2, ZipFile, ZipInfo

import pytest

from backend.examples.upload import operations
from backend.examples.upload.problems import PROBLEMS
from backend.examples.upload.samples import archive, package
from backend.examples.upload.storage import path_of
from handlers.outside import Attempt, DeclaredError

FOUND = {"name": "greeter", "version": "1.0.0", "description": "Grüße"}
MANIFEST = json.dumps(FOUND, ensure_ascii=False, indent=2)


def check(content):
    """What the last check finds, or the first problem."""
    attempt = Attempt({"upload": str(uuid.UUID(int=1))})
    path = path_of(attempt.arguments["upload"])
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    try:
        operations.list_files(attempt)
        operations.check_files(attempt)
        return operations.read_manifest(attempt)
    except DeclaredError as error:
        return error.code


def with_entry(**attributes):
    content, entry = io.BytesIO(), ZipInfo("file")
    for name, value in attributes.items():
        setattr(entry, name, value)
    with ZipFile(content, "w") as zipped:
        zipped.writestr(entry, "text")
    return content.getvalue()


def with_index(content, offset, value):
    """With four bytes of the first entry in its index replaced."""
    at = content.index(b"PK\x01\x02") + offset
    return content[:at] + struct.pack("<I", value) + content[at + 4 :]


@pytest.mark.parametrize(
    "files",
    [
        {"package.json": MANIFEST, "lib/package.json": "{}"},
        {"greeter/": "", "greeter/package.json": MANIFEST, "__MACOSX/greeter/._package.json": "x"},
        {"greeter\\package.json": MANIFEST},
        {"./package.json": MANIFEST},
        {"package.json": MANIFEST.replace("\n", "\r\n").encode("utf-8-sig")},
        {"package.json": MANIFEST.encode("utf-16")},
    ],
)
def test_however_it_was_saved_and_zipped_the_same_is_found(files):
    assert check(archive(files)) == FOUND


WRONG = [
    ("not_an_archive", b"Some notes."),
    ("not_an_archive", package()[:-30]),
    *(("unsafe_path", archive({p: ""})) for p in ("../x", "/etc/x", "a\\..\\..\\x", "C:x")),
    ("unsafe_path", with_entry(external_attr=stat.S_IFLNK << 16)),
    ("repeated_path", archive({"one.txt": "", "two.txt": ""}).replace(b"two.txt", b"one.txt")),
    ("encrypted", with_index(with_entry(), 8, 1)),
    ("unknown_compression", with_entry(compress_type=ZIP_BZIP2)),
    ("damaged", with_entry().replace(b"text", b"test")),
    ("damaged", with_index(archive({"says_it_is_small": bytes(2**20)}), 24, 10)),
    ("damaged", with_index(package(), 20, 2**30)),
    ("no_manifest", archive({})),
    ("no_manifest", archive({"a/package.json": MANIFEST, "b/package.json": MANIFEST})),
    *(("bad_manifest", archive({"package.json": t})) for t in ("", "[]", "[" * 60000, b"\xff")),
    ("bad_manifest", archive({"package.json": MANIFEST + " " * 65536})),
    *(("bad_name", package(name=name)) for name in (None, "<b>", "a" * 101)),
    *(("bad_version", package(version=version)) for version in (1.0, "", "latest")),
    *(("bad_description", package(description=d)) for d in ([], "\x00", "\ud800", "a" * 2001)),
]


@pytest.mark.parametrize(("problem", "content"), WRONG, ids=[each[0] for each in WRONG])
def test_a_wrong_archive_gets_its_cause(problem, content):
    assert check(content) == problem


def test_no_damage_makes_a_check_crash():
    chance, problems = random.Random(1), set()
    for _ in range(500):
        content = bytearray(package())
        for _ in range(chance.randint(1, 3)):
            content[chance.randrange(len(content))] = chance.randrange(256)
        if isinstance(result := check(content), str):
            problems.add(result)
    assert {"damaged", "not_an_archive"} <= problems <= PROBLEMS.keys()


def test_an_argument_cannot_name_another_file():
    with pytest.raises(ValueError, match="UUID"):
        operations.list_files(Attempt({"upload": "../other"}))
