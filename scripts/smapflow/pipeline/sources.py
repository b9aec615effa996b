"""Where the workflow's files are, and which of them a rule's result depends on."""

import functools
import hashlib
import re
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the workflow inside the package. A clone has it two folders up.
ROOT = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]

_IMPORT = re.compile(rb"^\s*from smapflow((?:\.\w+)*) import ([\w, ]*)", re.MULTILINE)


@functools.cache
def _imported_by(source: Path) -> list[Path]:
    found = []
    for module, names in _IMPORT.findall(source.read_bytes()):
        path = PACKAGE.joinpath(*module.decode().split("."))
        found += [
            path.with_suffix(".py"),
            *(path / f"{name.strip()}.py" for name in names.decode().split(",")),
        ]
    return [path for path in found if path.is_file()]


def code_digest(script: str) -> str:
    """Changes with the content of a rule's script and of the library code that it imports."""
    sources = [ROOT / "scripts" / f"{script}.py"]
    for source in sources:
        sources += [path for path in dict.fromkeys(_imported_by(source)) if path not in sources]
    if script == "write_report":
        sources += sorted((PACKAGE / "report" / "templates").iterdir())
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
