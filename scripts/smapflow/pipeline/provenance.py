"""What each result was made from, by content, and whether that still holds.

Every job leaves a record in `made_from/`. Snakemake's own process reads them, so this module uses
the standard library alone.
"""

import dataclasses
import hashlib
import json
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from smapflow.files.typed import typed
from smapflow.settings import STAGES, System

RECORDS, OUTDATED = "made_from", "outdated"
REMEMBERED_ABOVE_BYTES = 2_000_000


@dataclass(frozen=True)
class Record:
    """Files come with their SHA-256. Those in `results` and `made` are in the results folder."""

    code: str
    settings: dict[str, Any]  # those that the job read, by dotted key
    files: dict[str, str]  # the user's
    results: dict[str, str]  # of earlier jobs
    made: list[str]


def job_name(step: str, wildcards: Iterable[str]) -> str:
    return "-".join([step.rpartition(".")[2], *wildcards])


def setting_at(system: System, key: str) -> Any:
    """True for a section that is on, and None for one that is off and for all that it holds."""
    value: Any = system
    for name in key.split("."):
        value = getattr(value, name, None)
    return True if dataclasses.is_dataclass(value) else value


class Provenance:
    """The records of one system's results."""

    def __init__(self, folder: Path, system: System) -> None:
        self._folder, self._system = folder, system

    def path(self, job: str) -> Path:
        return self._folder / RECORDS / f"{job}.json"

    def digest(self, path: Path) -> str:
        """A large file is read again only if its change time, which no copy can set, has moved."""
        if not path.is_file():
            return ""
        status = path.stat()
        state = f"{path.resolve()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        memo = self._folder / "work" / "digests" / hashlib.sha256(state.encode()).hexdigest()
        if memo.is_file() and (known := memo.read_text()):
            return known
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if status.st_size > REMEMBERED_ABOVE_BYTES:
            memo.parent.mkdir(parents=True, exist_ok=True)
            memo.write_text(digest)
        return digest

    def is_current(self, job: str, code: str) -> bool:
        record = self._record(job)
        return (
            record is not None
            and record.code == code
            and all((self._folder / name).exists() for name in record.made)
            and self._has_settings(record.settings)
            and self._has_results(record)
            and all(self.digest(Path(path)) == known for path, known in record.files.items())
        )

    def withdraw_claims(self, names: list[str]) -> None:
        """Forget the jobs that made these files before, as another kind of job can have done."""
        for job, record in self._records().items():
            if not set(names).isdisjoint(record.made):
                self.path(job).unlink(missing_ok=True)

    def set_aside_outdated(self, is_complete: bool) -> None:
        """Move to `outdated/` what no longer belongs with the rest.

        That is what was made from results that have since changed. Once a run `is_complete`, it is
        also what was made with other settings, unless their section is merely switched off.
        """
        records = self._records()
        claimed = {name for record in records.values() for name in record.made}
        unrecorded = [  # by a release that kept no records
            stage
            for stage in STAGES
            if "prepared/summary.json" in claimed
            and (self._folder / stage / "summary.json").exists()
            and not any(name.startswith(f"{stage}/") for name in claimed)
        ]
        self._move(unrecorded)
        while outdated := [
            job for job, record in records.items() if not self._belongs(record, is_complete)
        ]:
            for job in outdated:
                made = records.pop(job).made
                remade = {name for record in records.values() for name in record.made}
                self._move([*(set(made) - remade), f"{RECORDS}/{job}.json"])

    def _belongs(self, record: Record, is_complete: bool) -> bool:
        in_use = {
            key: value
            for key, value in record.settings.items()
            if "." not in key or setting_at(self._system, key.partition(".")[0])
            if value is not True or setting_at(self._system, key)
        }
        return self._has_results(record) and (not is_complete or self._has_settings(in_use))

    def _move(self, names: list[str]) -> None:
        for name in names:
            source, target = self._folder / name, self._folder / OUTDATED / name
            if source.exists():
                shutil.rmtree(target, ignore_errors=True)
                source.rename(_with_folder(target))
                _remove_empty(source.parent)

    def _records(self) -> dict[str, Record]:
        names = (path.stem for path in (self._folder / RECORDS).glob("*.json"))
        return {job: record for job in names if (record := self._record(job))}

    def _record(self, job: str) -> Record | None:
        try:
            return typed(Record, json.loads(self.path(job).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def _has_settings(self, settings: Mapping[str, Any]) -> bool:
        return all(setting_at(self._system, key) == value for key, value in settings.items())

    def _has_results(self, record: Record) -> bool:
        return all(
            self.digest(self._folder / name) == known for name, known in record.results.items()
        )


def _with_folder(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _remove_empty(folder: Path) -> None:
    if not any(folder.iterdir()):
        folder.rmdir()
        _remove_empty(folder.parent)
