"""Archives to try the checks on."""

import io
import json
from collections.abc import Mapping
from zipfile import ZIP_DEFLATED, ZipFile


def archive(files: Mapping[str, str | bytes]) -> bytes:
    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED) as zipped:
        for name, data in files.items():
            zipped.writestr(name, data)
    return content.getvalue()


def package(**fields: object) -> bytes:
    manifest = {"name": "greeter", "version": "1.0.0", "description": "Says hello.", **fields}
    return archive({"package.json": json.dumps(manifest, indent=2), "hello.txt": "Hello.\n"})
