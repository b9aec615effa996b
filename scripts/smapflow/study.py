"""The whole analysis from Python. It runs the steps that the workflow's rules run."""

import dataclasses
import importlib
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from smapflow.errors import InputError, Skipped
from smapflow.evidence.scorer import Scorer
from smapflow.evidence.scores import Optimised
from smapflow.evidence.tables import found_table
from smapflow.evidence.verdict import judge
from smapflow.files.storage import FilePath
from smapflow.mappings import checked_mappings
from smapflow.pipeline.config import SHARED_KEYS, resolve
from smapflow.pipeline.config_file import merged
from smapflow.pipeline.in_memory import InMemory, sorted_input
from smapflow.pipeline.workspace import Workspace
from smapflow.results import LandscapeResults, MappingResults, Results, SurrogateResults
from smapflow.settings import MAIN, STAGES, System, searches, stages
from smapflow.steps import scoring
from smapflow.steps.search import METHODS, found_by
from smapflow.summaries.mappings import Verdict

# The section of the settings that holds each search method's options.
_SEARCH_SECTIONS = {"annealing": "annealing", "guided": "explore"}


@dataclass(frozen=True, repr=False)
class SearchResult:
    """A mapping for each run of a search: `mappings` is (runs, sites)."""

    mappings: NDArray[np.int64]
    smaps: NDArray[np.float64]  # on the searched frames
    table: pd.DataFrame

    @property
    def best(self) -> NDArray[np.int64]:
        """Chosen without the held-out frames."""
        return np.asarray(self.mappings[self.smaps.argmin()])

    def __repr__(self) -> str:
        return str(self.table.drop(columns=["atoms", "names"]).round(3).to_string(index=False))


class Study:
    """One simulation, and all that smapflow can tell of it.

    Args:
        source: a topology file, an MDAnalysis Universe, or an mdtraj Trajectory.
        trajectories: with a topology file, the runs as a config lists them.
        temperature: in K, for energies and for the landscape. There is no default.
        cores: how many to use; by default all. No result depends on it.
        progress: whether to show progress bars.
        **settings: a system's config keys, and `preset`, `seed` and `device`. `energies`,
            `probabilities` and `observable` may also be arrays, with a value for each frame. An
            observable may have a row of values.

    Each method computes what it needs, and nothing twice. The results lie in a temporary folder
    until `save` copies them.
    """

    def __init__(
        self,
        source: Any,
        trajectories: Any = None,
        *,
        temperature: float | str | None = None,
        cores: int | None = None,
        progress: bool = True,
        **settings: Any,
    ) -> None:
        if cores is not None and cores < 1:
            raise InputError(f"`cores` is {cores}. Give 1 or more.")
        self._in_memory, files = sorted_input(source, trajectories, settings)
        self._name = settings.pop("name", "study")
        self._keys = settings | files | {"temperature": temperature}
        self._cores, self._progress = cores or os.cpu_count() or 1, progress
        self._folder = tempfile.TemporaryDirectory(prefix="smapflow-")
        self._stages_run, self._methods_run = set[str](), set[str]()
        self._scorer: Scorer | None = None
        self._settings = self._resolved(self._keys)
        self._run_stage("prepare", self._settings)
        if self._in_memory.energies is not None or self._in_memory.replaces_energies:
            self._scored()

    @classmethod
    def from_arrays(
        cls,
        coordinates: ArrayLike,
        energies: ArrayLike | None = None,
        *,
        temperature: float | str | None = None,
        runs: ArrayLike | None = None,
        **settings: Any,
    ) -> "Study":
        """From (frames, atoms, 3) in Å, with the molecule whole, and energies in kJ/mol.

        `runs` is each frame's run. Further keywords are those of `Study`, such as `observable`.
        """
        source = InMemory(coordinates=coordinates, runs=runs)
        bare: dict[str, Any] = {"energies": energies, "landscape": False}
        return cls(source, temperature=temperature, **(bare | settings))

    @property
    def settings(self) -> System:
        """Every setting, with the defaults filled in."""
        return self._settings

    @property
    def results(self) -> Results:
        """The tables, summaries and models so far."""
        return Results(Path(self._folder.name), owner=self._folder)

    @property
    def atoms(self) -> pd.DataFrame:
        """The heavy atoms. Their row numbers are the indices that mappings hold."""
        return self.results.table("prepared/atoms")

    def select(self, selection: str) -> NDArray[np.int64]:
        """The indices of the heavy atoms in an MDAnalysis selection, such as "name CA"."""
        from smapflow.trajectory.selection import select

        return np.asarray(select(self.results.atoms, selection)[0])

    def smap(self, atoms: ArrayLike | str) -> float:
        """The mapping entropy of these atoms on the searched frames, in kJ/mol/K."""
        return self._scored().searched(self.select(atoms) if isinstance(atoms, str) else atoms)

    def effects(self, of: str = "atoms") -> pd.DataFrame:
        """How much more of the variance is explained by keeping each of the "atoms" or "residues".

        With 95% intervals, and a test that is corrected for the number of atoms.
        """
        from smapflow.steps.mappings import effects

        if of not in ("atoms", "residues"):
            raise InputError(f'There are no effects of {of!r}. Give "atoms" or "residues".')
        self._scored()
        workspace = self._workspace(self._settings)
        workspace.run(scoring.define_space, size=MAIN)
        workspace.run(effects)
        self._stages_run.add("mappings")
        return self.results.table(f"mappings/effects_{of}")

    def search(self, method: str = "annealing", **options: Any) -> SearchResult:
        """Look for mappings of low S_map, on the searched frames alone.

        "annealing" takes `runs` and `steps`. "guided" takes `runs`, and `evaluations` in all or
        `steps` for each run.
        """
        if method not in METHODS:
            raise InputError(f"There is no search {method!r}. Give one of {', '.join(METHODS)}.")
        if method == "guided" and "steps" in options:
            runs = options.get("runs") or getattr(self._settings.explore, "runs", 1)
            options["evaluations"] = runs * options.pop("steps")
        self._change({"annealing": {}, _SEARCH_SECTIONS.get(method, method): options})
        if method == "guided":
            self._change({"surrogate": {}})
        workspace = self._workspace(self._settings)
        scoring.run(workspace)
        runs = searches(self._settings)[method]
        workspace.run_each(METHODS[method], ({"size": MAIN, "run": run} for run in runs))
        self._methods_run.add(method)
        self._stages_run.add("mappings")

        job = workspace.job()
        scored = self._scored().score(
            np.concatenate([each.mappings for each in found_by(job, method)])
        )
        found = Optimised(**vars(scored), methods=np.full(len(scored), method))
        table = found_table(found, scoring.random_of(job), self.results.atoms)
        return SearchResult(
            found.mappings, found.smaps, pd.DataFrame({**table, "atoms": list(found.mappings)})
        )

    def validate(self, mappings: ArrayLike | SearchResult) -> Verdict:
        """Do these mappings, all of one size, beat random ones on the held-out frames?"""
        given = mappings.mappings if isinstance(mappings, SearchResult) else mappings
        checked = np.atleast_2d(checked_mappings(given, len(self.results.atoms)))
        workspace, size = self._workspace(self._settings), str(checked.shape[1])
        workspace.run(scoring.define_space, size=MAIN)
        size = MAIN if scoring.space_of(workspace.job()).sites == checked.shape[1] else size
        scoring.run(workspace, size)
        scorer = self._scored()
        return judge(scorer, scorer.score(checked), scoring.random_of(workspace.job(), size))

    def mappings(self) -> MappingResults:
        """The whole mapping stage: every search, the verdict, and the comparisons."""
        self._switch_on("mappings", {"mappings": True})
        assert self.results.mappings
        return self.results.mappings

    def surrogate(self, **options: Any) -> SurrogateResults:
        """Train models that predict S_map. The options are the config's `surrogate` keys."""
        self._switch_on("surrogate", {"surrogate": options})
        assert self.results.surrogate
        return self.results.surrogate

    def landscape(self, **options: Any) -> LandscapeResults:
        """Find slow coordinates and states. The options are the config's `landscape` keys."""
        self._scorer = None  # a slow observable follows the options
        self._switch_on("landscape", {"landscape": options})
        assert self.results.landscape
        return self.results.landscape

    def run(self) -> Results:
        """Every stage that the settings leave on, as `smapflow run` does."""
        for stage in stages(self._settings):
            try:
                self._switch_on(stage, {})
            except Skipped as reason:
                job = self._workspace(self._settings).job()
                job.write_summary(f"{stage}/summary.json", {"skipped": str(reason)})
        return self.results

    def report(self, path: FilePath = "report.html") -> Path:
        """Write the report on what has been run. If nothing has, everything is run first."""
        from smapflow.steps.report import write_report

        if not self._stages_run:
            self.run()
        settings = self._finished()
        self._workspace(settings).run(write_report)
        return self.results.copy_report(path)

    def save(self, folder: FilePath) -> Results:
        """Copy the results to a new folder, laid out as the workflow's, for `open_results`."""
        self._finished()
        return self.results.copy_to(folder)

    def __repr__(self) -> str:
        size, done = self.results.prepared.summary, ", ".join(sorted(self._stages_run))
        return (
            f"Study of {self._settings.topology}: {size.atoms:,} heavy atoms, {size.frames:,}"
            f" frames in {len(size.frames_per_run)} runs. Run so far: {done or 'nothing'}."
        )

    def _resolved(self, keys: dict[str, Any]) -> System:
        shared = {key: value for key, value in keys.items() if key in SHARED_KEYS}
        own = {key: value for key, value in keys.items() if key not in SHARED_KEYS}
        has_files = self._in_memory.simulation is None and self._in_memory.coordinates is None
        given = {**shared, "systems": {self._name: own}}
        config = resolve(given, not has_files, self._in_memory.replaces_energies)
        return config.systems[str(self._name)]

    def _change(self, changes: dict[str, Any]) -> None:
        keys = merged(self._keys, changes)
        self._settings, self._keys = self._resolved(keys), keys

    def _workspace(self, settings: System) -> Workspace:
        folder = Path(self._folder.name)
        return Workspace(folder, settings, self._cores, self._in_memory, self._progress)

    def _scored(self) -> Scorer:
        if self._scorer is None:
            if not self._settings.mappings:
                raise InputError("This study has `mappings` off, or labels in place of frames.")
            workspace = self._workspace(self._settings)
            scoring.run_energies(workspace)
            self._scorer = scoring.scorer_of(workspace.job())
        return self._scorer

    def _run_stage(self, stage: str, settings: System) -> None:
        importlib.import_module(f"smapflow.steps.{stage}").run(self._workspace(settings))

    def _switch_on(self, stage: str, changes: dict[str, Any]) -> None:
        self._change(changes)
        if stage not in stages(self._settings):
            raise InputError(f"The {stage} stage cannot run on this input with these settings.")
        # The landscape needs no mappings, and scores them only once they are there.
        alone = dataclasses.replace(self._settings, mappings=False)
        self._run_stage(stage, alone if stage == "landscape" else self._settings)
        if stage in ("mappings", "surrogate"):
            self._methods_run |= set(searches(self._settings))
            self._stages_run |= {"mappings"} if self._settings.mappings else set()
        self._stages_run |= {stage} - {"prepare"}

    def _finished(self) -> System:
        """Bring up to date what has been run, and give the settings that describe it."""
        off: dict[str, Any] = {stage: None for stage in STAGES[1:] if stage not in self._stages_run}
        off |= {
            section: None
            for method, section in _SEARCH_SECTIONS.items()
            if method not in self._methods_run and "surrogate" not in self._stages_run
        }
        settings = dataclasses.replace(self._settings, **off)
        for stage in stages(settings)[1:]:
            # A slow observable keeps the landscape's lag, whether or not the landscape was run.
            self._run_stage(
                stage, dataclasses.replace(settings, landscape=self._settings.landscape)
            )
        return settings
