"""A checked config, as records. The schema and the presets in workflow/ hold the defaults.

A section that is switched off is None. Runs of files are lists of parts.
"""

from dataclasses import dataclass

from smapflow.search.budget import default_steps

# In order. Each has its rules, its module in steps/, and its section of the report.
STAGES = ("prepare", "comparison", "spins", "mappings", "surrogate", "landscape")
MAIN = "main"  # stands for `sites`, which may only be known once the molecule is read
SHARD_SIZE = 500  # random mappings per job


@dataclass(frozen=True)
class EnergySettings:
    files: list[list[str]]
    unit: str | None
    columns: list[str | int]
    join: str
    forcefield: list[str]
    parameters: list[str]
    solvent: str


@dataclass(frozen=True)
class Observable:
    """What stands in for the energy: columns of `files`, the `structure`, or `slow` coordinates."""

    kind: str
    files: list[list[str]]
    columns: list[str | int]
    join: str


@dataclass(frozen=True)
class SpinSettings:
    states: str
    probabilities: str | None


@dataclass(frozen=True)
class AnnealingSettings:
    runs: int
    steps: int
    blocks: bool  # whether a large mapping starts with moves of many atoms
    grows: bool  # whether `steps` is only the preset's, and follows the size of the mappings


@dataclass(frozen=True)
class LabelSettings:
    mappings: str
    values: str
    runs: str | None
    optimised: list[int] | None


@dataclass(frozen=True)
class SurrogateSettings:
    networks: list[str]
    labels: int
    epochs: int
    paper_epochs: int
    members: int
    threads: int


@dataclass(frozen=True)
class ExploreSettings:
    runs: int  # of guided search
    evaluations: int
    final_ln_f: float
    sweeps: int
    bins: int


@dataclass(frozen=True)
class LandscapeSettings:
    lag: str | int | None
    dimensions: int
    features: str
    objective: str
    holdout_runs: list[int] | None
    states: int | None
    steps: int
    threads: int


@dataclass(frozen=True)
class System:
    """One system's keys, with its name and the top-level keys that bear on its results."""

    name: str
    preset: str
    seed: int
    device: str
    topology: str
    trajectories: list[list[str]]
    solute: str | None
    temperature: float
    start: str | int | None
    stop: str | int | None
    stride: int
    timestep: str | None
    energies: EnergySettings
    probabilities: list[list[str]]
    observable: Observable | None
    selection: str | None
    forced: str | None
    sites: int | None
    scan: list[int]
    frames: int
    subsets: int
    clusters: list[int] | None
    cut_distance: float | None
    holdout: float
    compare: dict[str, str]
    random_mappings: int
    labels: LabelSettings | None
    spins: SpinSettings | None
    comparison: list[str]  # the names of two systems, if this one stands for their comparison
    mappings: bool
    annealing: AnnealingSettings | None
    surrogate: SurrogateSettings | None
    explore: ExploreSettings | None
    landscape: LandscapeSettings | None


@dataclass(frozen=True)
class Cluster:
    account: str | None
    partition: str | None
    gpu_partition: str
    most_hours: float
    gpus: bool


@dataclass(frozen=True)
class Config:
    device: str
    cluster: Cluster
    systems: dict[str, System]


def stages(system: System) -> list[str]:
    return [stage for stage in STAGES if getattr(system, stage, True)]


def sizes(system: System) -> list[str]:
    """The sizes of mapping that are searched, as they stand in file names."""
    return [MAIN, *(str(size) for size in system.scan if size != system.sites)]


def shards(system: System) -> list[str]:
    return [str(shard) for shard in range(-(-system.random_mappings // SHARD_SIZE))]


def searches(system: System) -> dict[str, list[str]]:
    """The search methods that run, each with the numbers of its jobs."""
    methods = {}
    if system.annealing:
        methods["annealing"] = [str(run + 1) for run in range(system.annealing.runs)]
    if system.mappings and system.explore and system.explore.runs:
        methods["guided"] = ["1"]
    return methods


def annealing_steps(annealing: AnnealingSettings, sites: int) -> int:
    return default_steps(annealing.steps, sites) if annealing.grows else annealing.steps


def models(system: System) -> list[str]:
    return ["ridge", "mlp", *system.surrogate.networks] if system.surrogate else []
