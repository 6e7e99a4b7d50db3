"""Where uploads are kept. The web and the workers share the folder, so this imports no Django."""

import os
from pathlib import Path
from uuid import UUID

FOLDER = "UPLOAD_FOLDER"


def path_of(upload: UUID | str) -> Path:
    """Named by the upload's id alone, so that no argument of a handler's can leave the folder."""
    data = Path(os.environ.get("USHER_DATA_DIR") or ".usher")
    folder = Path(os.environ.get(FOLDER) or data / "uploads").expanduser()
    return folder / f"{UUID(str(upload))}.zip"
