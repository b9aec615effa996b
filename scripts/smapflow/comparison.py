"""Two studies compared from Python, by the steps that the workflow's rules run."""

import dataclasses
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from smapflow.errors import InputError, Skipped
from smapflow.files.storage import FilePath
from smapflow.files.typed import typed
from smapflow.pipeline.config import comparison_of
from smapflow.pipeline.in_memory import InMemory
from smapflow.pipeline.job import Job
from smapflow.pipeline.workspace import Workspace
from smapflow.results import Results
from smapflow.settings import System
from smapflow.steps import comparison as steps
from smapflow.study import Study
from smapflow.summaries.comparison import ComparisonSummary


def compare(
    first: Study,
    second: Study,
    names: Sequence[str] = ("first", "second"),
    *,
    progress: bool = True,
) -> "Comparison":
    """Do two simulations differ by more than each differs from itself, and where?

    `names` are what the tables and the report call the two.
    """
    if not (isinstance(first, Study) and isinstance(second, Study)):
        raise InputError("`compare` takes two studies. Make each with `smapflow.Study`.")
    are_plain = all(isinstance(name, str) and name.strip(".") and "/" not in name for name in names)
    if isinstance(names, str) or not are_plain or len(names) != 2 or _are_alike(*names):
        raise InputError(f"`names` is {names!r}. Give two different names, without a slash.")
    return Comparison(dict(zip(names, (first, second), strict=True)), progress)


def _are_alike(first: str, second: str) -> bool:
    return first.lower() == second.lower()  # as they are to some file systems


class Comparison:
    """What `compare` gives. Effects and the joint landscape are computed once they are wanted."""

    def __init__(self, studies: dict[str, Study], progress: bool) -> None:
        self._studies, self._root = studies, tempfile.TemporaryDirectory(prefix="smapflow-")
        systems = {name: dataclasses.asdict(study.settings) for name, study in studies.items()}
        settings = typed(System, comparison_of(" vs ".join(studies), list(studies), systems))
        self._folder = Path(self._root.name, settings.name)
        self._folder.mkdir()
        for name, study in studies.items():  # side by side, as in the workflow's results
            Path(self._root.name, name).symlink_to(study.results.folder, target_is_directory=True)
        cores = os.cpu_count() or 1
        self._workspace = Workspace(self._folder, settings, cores, InMemory(), progress)
        self._workspace.run(steps.match_atoms)
        self._workspace.run(steps.compare_ensembles)

    @property
    def results(self) -> Results:
        """The tables and summaries so far, as `open_results` gives them."""
        return Results(self._folder, owner=self._root)

    @property
    def summary(self) -> ComparisonSummary:
        assert self.results.comparison
        return self.results.comparison.summary

    @property
    def differences_residues(self) -> pd.DataFrame:
        return self.results.table("./differences_residues")

    @property
    def differences_atoms(self) -> pd.DataFrame:
        return self.results.table("./differences_atoms")

    @property
    def unmatched(self) -> pd.DataFrame:
        """The atoms of either system that have no partner."""
        return self.results.table("./unmatched")

    @property
    def changed_effects_residues(self) -> pd.DataFrame:
        """Empty if either study has `mappings` off."""
        self._compare_effects()
        return self.results.table("./changed_effects_residues")

    @property
    def changed_effects_atoms(self) -> pd.DataFrame:
        self._compare_effects()
        return self.results.table("./changed_effects_atoms")

    @property
    def state_shares(self) -> pd.DataFrame:
        """Empty if both studies have `landscape` off, or the frames allow none."""
        self._share_states()
        return self.results.table("./state_shares")

    def report(self, path: FilePath = "report.html") -> Path:
        """Write the report, with the effects and the landscape unless the studies turn them off."""
        from smapflow.steps.report import write_report

        self._compare_effects()
        self._share_states()
        self._workspace.run(write_report)
        return self.results.copy_report(path)

    def save(self, folder: FilePath) -> Results:
        """Copy the results so far to a new folder, for `open_results`."""
        return self.results.copy_to(folder)

    def __repr__(self) -> str:
        summary = self.summary
        return (
            f"{self._workspace.settings.name}, on {summary.matched_atoms:,} matched atoms."
            f" {summary.reason}"
        )

    def _compare_effects(self) -> None:
        if all(study.settings.mappings for study in self._studies.values()):
            for study in self._studies.values():
                study.effects()
            self._workspace.run(steps.compare_effects)

    def _share_states(self) -> None:
        if not self._workspace.settings.landscape:
            return
        from smapflow.steps import landscape

        try:
            landscape.run(self._workspace)
            self._workspace.run(steps.share_states)
        except Skipped as reason:
            summary = {"skipped": str(reason)}

            def skip_landscape(job: Job) -> None:
                """Note why there is no landscape."""
                job.write_summary("landscape/summary.json", summary)

            self._workspace.run(skip_landscape)
