"""The summaries of the landscape stage."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class SlowModel:
    vamp2: float
    timescales: list[float | None]


@dataclass(frozen=True, kw_only=True)
class TicaSummary:
    features: str
    lag_given: bool
    models: dict[str, SlowModel]


@dataclass(frozen=True, kw_only=True)
class LandscapeSummary(TicaSummary):
    objective: str
    lag: float
    time_unit: str
    dimensions: int
    held_out: str
    pairs_fitted: int
    pairs_held_out: int
    cosine_correlation: float | None
    states: int
    markov_timescales: list[float | None]
