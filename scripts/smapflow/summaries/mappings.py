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
    """On the held-out frames. `z_shifted` is what Z comes to with energies shifted in time."""

    validated: bool | None = None
    reason: str = ""
    p_value: float | None = None  # the larger of the next two
    p_energy: float | None = None
    p_random: float | None = None
    explained: float | None = None
    explained_error: float | None = None
    explained_random: float | None = None
    explained_shifted: float | None = None
    z_holdout_error: float | None = None
    z_shifted: float | None = None
    z_shifted_range: list[float] | None = None
    more_simulation: float | None = (
        None  # after a failure: the factor in length that would settle it
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class Verdict(Overview, Test):
    """Whether some mappings beat random ones on frames that the search never saw."""

    variants: dict[str, Test] = field(default_factory=dict)  # the other medium, and each term

    def __repr__(self) -> str:
        word = {True: "Validated.", False: "Not validated.", None: "Not tested."}[self.validated]
        if self.explained is None or self.explained_random is None:
            return f"{word} {self.reason}"
        return (
            f"{word} {self.reason} They explain {self.explained:.1%} of the held-out variance,"
            f" where random mappings explain {self.explained_random:.1%}."
        )


@dataclass(frozen=True, kw_only=True)
class EffectsSummary:
    significant_atoms: int | None = None
    significant_residues: int | None = None
    halves_agreement: float | None = None
    term_shares: dict[str, float] = field(default_factory=dict)  # of the effects; they add up to 1
    driving_term: str | None = None
    solvent_agreement: float | None = None  # of the effects in vacuum and in implicit solvent


@dataclass(frozen=True, kw_only=True)
class FramesUsed:
    unit: str
    quantity: str = "energy"  # or "probability", or "observable"
    energy: str
    own_forcefield: bool
    frames: str
    frames_prepared: int
    frames_used: int | None = None
    subsets: int = 1
    frames_searched: int
    frames_held_out: int
    independent_frames: float
    clusters: list[int]
    cut_distance: float | None
    cautions: list[str]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class MappingSummary(EffectsSummary, FramesUsed, Verdict):
    survives_solvent: bool | None = None
    matched_by: list[str] = field(default_factory=list)  # simple mappings that do as well
    recommended_sites: int | None = None
    best_method: str | None = None
    agreement: float | None
    agreement_by_chance: float


@dataclass(frozen=True)
class NamedMappings:
    mappings: dict[str, list[int]]


@dataclass(frozen=True)
class ComparedScores:
    z_holdout: dict[str, float | None]
