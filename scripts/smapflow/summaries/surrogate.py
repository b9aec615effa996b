"""The summaries of the surrogate stage."""

from dataclasses import dataclass

from smapflow.summaries.mappings import Overview


@dataclass(frozen=True, kw_only=True)
class Fit:
    mappings: int
    r2: float | None
    mae: float
    r2_interval: list[float] | None = None  # 95%, on the test split


@dataclass(frozen=True, kw_only=True)
class SplitFit(Fit):
    """On one split, and on each kind of mapping in it."""

    random: Fit | None = None
    intermediate: Fit | None = None
    optimised: Fit | None = None


@dataclass(frozen=True, kw_only=True)
class ModelFit:
    seconds_per_mapping: float
    train: SplitFit
    validation: SplitFit
    test: SplitFit


@dataclass(frozen=True, kw_only=True)
class SurrogateSummary:
    chosen: str
    better_than_mean: bool
    sites: int
    models: dict[str, ModelFit]


@dataclass(frozen=True, kw_only=True)
class DensitySummary:
    sampled: bool
    converged: bool
    ln_f: float
    evaluations: int
    window: list[float]


@dataclass(frozen=True, kw_only=True)
class RescoredSummary:
    trusted_range: list[float] | None
    seconds_per_mapping: float | None


@dataclass(frozen=True, kw_only=True)
class GuidedSummary(Overview):
    searched: bool
    evaluations: int = 0
