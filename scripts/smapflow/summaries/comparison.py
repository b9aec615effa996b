"""The summaries of a comparison. A list of two has the first system, then the second."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Side:
    name: str
    atoms: int
    frames: int
    runs: int
    samples: int
    samples_are_runs: bool  # or else blocks of time
    independent_frames: float


@dataclass(frozen=True, kw_only=True)
class Pairing:
    systems: list[Side]
    matched_atoms: int
    matched_residues: int
    unmatched_atoms: list[int]
    mutations: list[str]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """Scores are in standard errors. `score` is the largest of any atom or residue."""

    differ: bool | None = None
    reason: str
    score: float | None = None
    threshold: float | None = None  # the score to beat
    p_value: float | None = None  # against regrouped samples
    own_scores: list[float | None] = field(default_factory=list)  # between a system's halves
    distances: int = 0
    noise: float | None = None  # Å, in a typical residue's `difference`
    significant_atoms: int = 0
    significant_residues: int = 0
    cautions: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class ComparisonSummary(Outcome, Pairing):
    pass


@dataclass(frozen=True, kw_only=True)
class ChangedEffectsSummary:
    changed_atoms: int
    changed_residues: int
    cautions: list[str]
