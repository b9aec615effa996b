"""One system's results, for a notebook and for the report."""

import dataclasses
import shutil
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.errors import InputError
from smapflow.files import storage
from smapflow.files.typed import typed
from smapflow.settings import STAGES
from smapflow.summaries.comparison import ChangedEffectsSummary, ComparisonSummary
from smapflow.summaries.landscape import LandscapeSummary
from smapflow.summaries.mappings import MappingSummary
from smapflow.summaries.prepared import PreparedSummary
from smapflow.summaries.surrogate import SurrogateSummary

if TYPE_CHECKING:
    from smapflow.landscape.encoder import Encoder
    from smapflow.surrogate.model import Surrogate

Summary = TypeVar("Summary")
Kind = TypeVar("Kind")

# These hold names, which must not turn into numbers or into "not available".
_TEXT_COLUMNS = ("chain", "residue", "residue_name", "name", "element", "atoms", "names", "system")


def read_table(path: Path) -> pd.DataFrame:
    """A table that smapflow wrote. A cell of `atoms` becomes an array of indices."""
    if not path.is_file() or not path.stat().st_size:
        return pd.DataFrame()
    as_text = dict.fromkeys(_TEXT_COLUMNS, str)
    table = pd.read_csv(path, sep="\t", dtype=as_text, keep_default_na=False, na_values=[""])
    for name in table.columns.intersection(_TEXT_COLUMNS):
        table[name] = table[name].fillna("").map(storage.unguarded)
    if "atoms" in table:
        table["atoms"] = table["atoms"].map(lambda cell: np.array(cell.split(), np.int64))
    return table


class Stage(Generic[Summary]):
    """A folder of results. Each table is an attribute, named as its file, and a DataFrame."""

    FOLDER: ClassVar[str]

    def __init__(self, results: "Results", summary: Summary) -> None:
        self._results, self.summary = results, summary

    @property
    def tables(self) -> list[str]:
        return sorted(path.stem for path in (self._results.folder / self.FOLDER).glob("*.tsv"))

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name.startswith("_") or name not in self.tables:
            raise AttributeError(f"{self.FOLDER} has no table {name!r}.")
        return self._results.table(f"{self.FOLDER}/{name}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        fields = {name: _briefly(value) for name, value in vars(self.summary).items()}
        width = max(map(len, fields))
        lines = [f"{name:<{width}}  {text}" for name, text in fields.items() if text]
        return "\n".join([*lines, f"Tables: {', '.join(self.tables)}"])


def _briefly(value: Any) -> str:
    """A field on one line. Of records inside it, only the names."""
    if isinstance(value, dict):
        shown = (
            n if dataclasses.is_dataclass(v) else f"{n}: {_briefly(v)}" for n, v in value.items()
        )
        return ", ".join(shown)
    if isinstance(value, list):
        return ", ".join(map(_briefly, value))
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


class PreparedResults(Stage[PreparedSummary]):
    FOLDER = "prepared"

    @property
    def coordinates(self) -> NDArray[np.float32]:
        """(frames, heavy atoms, 3) in Å, read from disk as they are asked for."""
        return storage.open_array(self._results.path("prepared/coordinates.npy"))


class MappingResults(Stage[MappingSummary]):
    FOLDER = "mappings"

    @property
    def best(self) -> NDArray[np.int64]:
        """The atoms of the mapping with the least S_map on the searched frames."""
        return np.loadtxt(self._results.path("mappings/best.txt"), np.int64)


class SurrogateResults(Stage[SurrogateSummary]):
    FOLDER = "surrogate"

    @cached_property
    def model(self) -> "Surrogate":
        from smapflow.surrogate.model import Surrogate

        return Surrogate.load(self._results.path("surrogate/model.pt"))

    def predict(self, mappings: Any) -> NDArray[np.float64]:
        return self.model.predict(mappings)


class LandscapeResults(Stage[LandscapeSummary]):
    FOLDER = "landscape"

    @cached_property
    def encoder(self) -> "Encoder":
        from smapflow.landscape.encoder import Encoder

        return Encoder.load(self._results.path("landscape/encoder.pt"))


class ComparisonResults(Stage[ComparisonSummary]):
    FOLDER = "."

    @property
    def effects_summary(self) -> ChangedEffectsSummary | None:
        """None unless both systems have effects."""
        return self._results.summary("./changed_effects", ChangedEffectsSummary)


@dataclasses.dataclass(frozen=True, repr=False)
class Results:
    """The tables, summaries and models of one system. A stage that was not run is None."""

    folder: Path
    stages: Sequence[str] = STAGES  # others are not read, even if their files are there
    on_reading: Callable[[str], object] = str  # is told each file's name
    owner: object = None  # of a temporary folder, which then lasts as long as the results do

    def path(self, name: str) -> Path:
        self.on_reading(name)
        return self.folder / name

    def table(self, name: str) -> pd.DataFrame:
        """By its path without the ending, as in "mappings/random". Empty if it was not made."""
        return read_table(self.path(f"{name}.tsv")) if self._is_shown(name) else pd.DataFrame()

    def summary(self, name: str, kind: type[Kind]) -> Kind | None:
        fields = self._fields(name)
        return typed(kind, fields) if fields and "skipped" not in fields else None

    def skipped(self, stage: str) -> str | None:
        """Why the data did not allow a stage."""
        return self._fields(f"{stage}/summary").get("skipped")

    @cached_property
    def atoms(self) -> Atoms:
        return storage.load(self.path("prepared/protein.npz"), Atoms)

    @cached_property
    def prepared(self) -> PreparedResults:
        summary = self.summary("prepared/summary", PreparedSummary)
        if summary is None:
            raise InputError(
                f"{self.folder} holds no results. Give one system's folder, such as results/mine."
            )
        return PreparedResults(self, summary)

    @property
    def mappings(self) -> MappingResults | None:
        summary = self.summary("mappings/summary", MappingSummary)
        return MappingResults(self, summary) if summary else None

    @property
    def surrogate(self) -> SurrogateResults | None:
        summary = self.summary("surrogate/summary", SurrogateSummary)
        return SurrogateResults(self, summary) if summary else None

    @property
    def landscape(self) -> LandscapeResults | None:
        summary = self.summary("landscape/summary", LandscapeSummary)
        return LandscapeResults(self, summary) if summary else None

    @property
    def comparison(self) -> ComparisonResults | None:
        summary = self.summary("./summary", ComparisonSummary)
        return ComparisonResults(self, summary) if summary else None

    def copy_report(self, path: storage.FilePath) -> Path:
        target = Path(path).expanduser()
        target.parent.mkdir(parents=True, exist_ok=True)
        return shutil.copyfile(self.folder / "report.html", target)

    def copy_to(self, folder: storage.FilePath) -> "Results":
        """Into a new or empty folder."""
        target = Path(folder).expanduser()
        if target.exists() and (target.is_file() or any(target.iterdir())):
            raise InputError(f"{target} exists already, and was left as it is. Choose another.")
        return Results(shutil.copytree(self.folder, target, dirs_exist_ok=True))

    def _is_shown(self, name: str) -> bool:
        return name.partition("/")[0] in (ComparisonResults.FOLDER, "prepared", *self.stages)

    def _fields(self, name: str) -> dict[str, Any]:
        exists = self._is_shown(name) and self.path(f"{name}.json").is_file()
        return storage.read_summary(self.folder / f"{name}.json") if exists else {}

    def __repr__(self) -> str:
        size = self.prepared.summary
        stages = [self.prepared, self.comparison, self.mappings, self.surrogate, self.landscape]
        return "\n".join(
            [
                f"Results in {self.folder}: {size.atoms:,} atoms, {size.frames:,} frames",
                *(
                    f"  .{each.FOLDER.strip('.') or 'comparison'}: summary,"
                    f" {', '.join(each.tables)}"
                    for each in stages
                    if each
                ),
            ]
        )


def open_results(folder: storage.FilePath) -> Results:
    """The results of one system, such as "results/mine", from this release or an earlier one."""
    results = Results(Path(folder).expanduser())
    _ = results.prepared  # refuses a folder without results
    return results
