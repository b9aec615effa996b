"""The molecule viewer: 3Dmol.js, read from the installed chemiscope, whose bundle carries it."""

import importlib.metadata
from pathlib import Path

# Located without importing chemiscope, which would load its notebook widgets.
_BUNDLE = "chemiscope/sphinx/static/chemiscope.min.js"
_NOTICES = "chemiscope/static/chemiscope-widget.mjs.LICENSE.txt"


def viewer_script() -> str:
    """JavaScript that defines `$3Dmol`, after the licences that must go with every copy of it."""
    package = importlib.metadata.distribution("chemiscope")
    paths = (Path(str(package.locate_file(name))) for name in (_NOTICES, _BUNDLE))
    notices, bundle = (path.read_text("utf-8") for path in paths)
    return f"/*\n{package.read_text('licenses/LICENSE')}*/\n{notices}\n{bundle}"
