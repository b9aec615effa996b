"""The summary of what was read."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class PreparedSummary:
    atoms: int
    hydrogens: int
    residues: int
    chains: int
    frames: int
    frames_per_run: list[int]
    left_out: dict[str, int]
    bound: list[str]
    notes: list[str]
