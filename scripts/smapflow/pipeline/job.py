"""What a step is given: its settings and its files. The job notes all that the step reads."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from smapflow.errors import Skipped
from smapflow.files import storage
from smapflow.files.typed import typed
from smapflow.pipeline.in_memory import InMemory
from smapflow.pipeline.provenance import Provenance, Record, job_name, setting_at
from smapflow.settings import System

Kind = TypeVar("Kind")
Step: TypeAlias = Callable[..., None]  # takes a job, then its wildcards


class _Watched:
    """Stands for a section of the settings, and notes each value that is read."""

    def __init__(self, system: System, read: dict[str, Any], section: Any, prefix: str) -> None:
        self._system, self._read, self._section, self._prefix = system, read, section, prefix

    def __getattr__(self, name: str) -> Any:
        key, value = self._prefix + name, getattr(self._section, name)
        self._read[key] = setting_at(self._system, key)
        if dataclasses.is_dataclass(value):
            return _Watched(self._system, self._read, value, f"{key}.")
        return value


class Job:
    """One run of one step. Names of files are relative to the system's results folder."""

    def __init__(
        self, folder: Path, system: System, threads: int = 1, in_memory: InMemory | None = None
    ) -> None:
        self.folder, self.threads, self.in_memory = folder, threads, in_memory or InMemory()
        self.provenance = Provenance(folder, system)
        self._record = Record(code="", settings={}, files={}, results={}, made=[])
        self.settings = cast(System, _Watched(system, self._record.settings, system, ""))

    def run(
        self, step: Step, wildcards: Mapping[str, str], code: str, promised: Iterable[str] = ()
    ) -> None:
        """Run the step and record it. If it is skipped, the `promised` files are left empty."""
        record = self.provenance.path(job_name(step.__name__, wildcards.values()))
        record.unlink(missing_ok=True)
        try:
            step(self, **wildcards)
        except Skipped as reason:
            if not promised:
                raise
            for name in promised:
                self._leave_empty(name, str(reason))
        self.provenance.withdraw_claims(self._record.made)
        storage.write_summary(record, dataclasses.replace(self._record, code=code))

    def uses(self, paths: Iterable[str | None]) -> None:
        """Note files of the user's. Call it before reading them, since a run may still grow."""
        for path in paths:
            if path and path not in self._record.files and os.path.isfile(path):
                self._record.files[path] = self.provenance.digest(Path(path))

    def source(self, name: str) -> Path:
        """The path of an earlier job's file."""
        self._record.results[name] = self.provenance.digest(self.folder / name)
        return self.folder / name

    def target(self, name: str) -> Path:
        """The path of a file that this job makes."""
        if name not in self._record.made:
            self._record.made.append(name)
        return self.folder / name

    def load(self, name: str, kind: type[Kind]) -> Kind:
        return storage.load(self.source(name), kind)

    def array(self, name: str) -> NDArray[np.float32]:
        return storage.open_array(self.source(name))

    def summary(self, name: str, kind: type[Kind]) -> Kind:
        fields = storage.read_summary(self.source(name))
        if "skipped" in fields:
            raise Skipped(fields["skipped"])
        return typed(kind, fields)

    def save(self, name: str, record: Any) -> None:
        storage.save(self.target(name), record)

    def write_summary(self, name: str, summary: Any) -> None:
        storage.write_summary(self.target(name), summary)

    def write_table(self, name: str, columns: Mapping[str, Iterable[Any]]) -> None:
        storage.write_table(self.target(name), columns)

    def write_text(self, name: str, text: str) -> None:
        storage.write_text(self.target(name), text)

    def write_folder(self, name: str, texts: Iterable[tuple[str, str]]) -> None:
        with storage.replacing(self.target(name)) as folder:
            folder.mkdir()
            for file, text in texts:
                storage.write_text(folder / file, text)

    @contextmanager
    def checkpoint(self, beside: str) -> Iterator[Path]:
        """A file that outlives a failed job, as a declared output would not."""
        path = self.folder / f"{beside}.checkpoint"
        yield path
        path.unlink(missing_ok=True)

    def _leave_empty(self, name: str, reason: str) -> None:
        if name.endswith(".json"):
            self.write_summary(name, {"skipped": reason})
        elif Path(name).suffix:
            self.write_text(name, "")
        else:
            self.write_folder(name, [])
