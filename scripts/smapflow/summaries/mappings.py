"""The summaries of the mapping stage."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Overview:
    """Means over the mappings found, beside the random mappings."""

    sites: int = 0
    runs: int = 0
    best_run: int | None = None
    random_mappings: int = 0
    smap: float | None = None
    z: float | None = None
    smap_holdout: float | None = None
    z_holdout: float | None = None
    random_smap: float | None = None
    random_smap_sd: float | None = None
    random_smap_holdout: float | None = None
    random_smap_holdout_sd: float | None = None


@dataclass(frozen=True, kw_only=True)
class Test:
    """`z_shifted` is the mean and 95% range of the held-out Z under time-shifted energies."""

    validated: bool | None = None
    p_value: float | None = None
    z_holdout_error: float | None = None
    z_shifted: float | None = None
    z_shifted_range: list[float] | None = None


@dataclass(frozen=True, kw_only=True)
class Verdict(Overview, Test):
    """Whether some mappings beat random ones on frames that the search never saw."""


@dataclass(frozen=True, kw_only=True)
class FramesUsed:
    unit: str
    energy: str
    own_forcefield: bool
    frames: str
    frames_prepared: int
    frames_searched: int
    frames_held_out: int
    independent_frames: float
    clusters: list[int]
    cut_distance: float | None
    cautions: list[str]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class MappingSummary(FramesUsed, Verdict):
    best_method: str | None = None
    agreement: float | None
    agreement_by_chance: float


@dataclass(frozen=True)
class NamedMappings:
    mappings: dict[str, list[int]]
