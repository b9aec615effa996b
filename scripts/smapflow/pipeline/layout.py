"""Where the workflow's own files are."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the workflow inside the package. A clone has it two folders up.
ROOT = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]
SNAKEFILE = ROOT / "workflow" / "Snakefile"
DEFAULT_CONFIG = Path("config/config.yaml")  # in the working directory
