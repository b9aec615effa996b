"""The summaries of the landscape stage. A default stands for what earlier releases left out."""

from dataclasses import dataclass, field

# What the frames say of the slowest process: its timescale, only that it exists, or not even that.
RESOLVED, TOO_SHORT, NOTHING = "resolved", "too short", "nothing"


@dataclass(frozen=True, kw_only=True)
class SlowModel:
    vamp2: float
    timescales: list[float | None]  # at the one lag, and so unchecked
    confirmed: int | None = None  # coordinates that the held-out frames bear out


@dataclass(frozen=True, kw_only=True)
class TicaSummary:
    features: str
    lag_given: bool
    models: dict[str, SlowModel]


@dataclass(frozen=True, kw_only=True)
class NetworkSummary:
    models: dict[str, SlowModel]
    cosine_correlation: float | None


@dataclass(frozen=True, kw_only=True)
class Timescale:
    """`low` and `high` bound a 95% interval."""

    process: int  # 1 is the slowest
    value: float
    low: float
    high: float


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
    markov_timescales: list[float | None]  # None where it is not resolved
    chosen: str = "encoder"  # the model that the states come from
    states_given: bool = False
    excursions: int | None = None
    resolution: str | None = None
    timescales: list[Timescale] = field(default_factory=list)  # the resolved ones
    chapman_kolmogorov: bool | None = None  # None where there is nothing to test
