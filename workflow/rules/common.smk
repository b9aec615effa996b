import importlib.util
import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(str(workflow.current_basedir)).parents[1] / "scripts"))
if not importlib.util.find_spec("smapflow"):
    sys.exit(
        "smapflow cannot go on. Loaded as a remote module, the workflow needs its library. Install"
        " the same version of smapflow beside Snakemake, with `pip install .` in a clone of it."
    )

from smapflow import settings
from smapflow.pipeline.driver import Driver
from smapflow.settings import MAIN, STAGES

PIPELINE = Driver(workflow, config)
SYSTEMS = PIPELINE.config.systems
LABELLED, SPINS, COMPARISONS = (
    [name for name, system in SYSTEMS.items() if getattr(system, key)]
    for key in ("labels", "spins", "comparison")
)
SIMULATED = [name for name in SYSTEMS if name not in LABELLED + SPINS + COMPARISONS]

# Rule `x` of `y.smk` runs the function `smapflow.steps.y.x`.
STEP = "../../scripts/run_step.py"
TRAJECTORY, ENTROPY, REPORT, LEARNING = (
    f"../../envs/{name}.yaml" for name in ("trajectory", "entropy", "report", "learning-cpu")
)
LEARNING_ON_GPU = "../../envs/learning-cuda.yaml" if PIPELINE.may_have_gpu else LEARNING
GPUS = int(PIPELINE.config.cluster.gpus)
MAY_TRAIN = "results/{system}/work/may_train"


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    system=one_of(SYSTEMS),
    size=rf"{MAIN}|\d+",
    run=r"\d+",
    shard=r"\d+",
    model=r"[a-z]+",


def files(folder, names):
    """Paths in one folder of a system's results."""
    return [f"results/{{system}}/{folder}/{name}" for name in names.split()]


def of_system(choose):
    """An input function. `choose` takes a system's settings, and gives a list of paths."""
    return lambda wildcards: expand(
        choose(SYSTEMS[wildcards.system]), **{"size": MAIN, **wildcards}
    )


def of_both(paths):
    """An input function: these files of both of a comparison's systems."""
    return of_system(lambda system: expand(paths, system=system.comparison))


def each(paths, **wildcards):
    return expand(paths, **wildcards, allow_missing=True)


def of_main(paths):
    return each(paths, size=MAIN)


def when(condition, *steps):
    """The steps' files, or none. A folder comes with its step's files."""
    paths = [path for step in steps for path in step.output if not path.is_directory]
    return of_main(paths) if condition else []


def threads_of(section):
    return lambda wildcards: getattr(SYSTEMS[wildcards.system], section).threads


# What each stage makes for a system. Its file of rules adds the entry.
PRODUCTS = {}


def products(stage):
    """The mappings of a spin system come from a stage of its own."""
    wanted = (stage, "spins") if stage == "mappings" else (stage,)
    return [
        path
        for name, system in SYSTEMS.items()
        for own in settings.stages(system)
        if own in wanted
        for path in expand(PRODUCTS[own](system), system=name)
    ]


def ends_in_report():
    """Whether this run goes all the way, as it does without a target."""
    targets = workflow.dag_settings.targets if workflow.dag_settings else []
    return not targets or any(Path(target).stem in ("all", "report") for target in targets)


def energies_to_wait_for(wildcards):
    waits = SYSTEMS[wildcards.system].mappings and ends_in_report()
    return ancient(expand(when(waits, rules.energies), system=wildcards.system))


def equip_rules():
    """Give every step its log, its resources, and the check of what its results were made from."""
    for name, proxy in rules._rules.items():
        if proxy.rule.script == STEP:
            PIPELINE.equip(name, proxy.rule)
            if name == "train_encoder":
                proxy.rule.set_input(ancient(MAY_TRAIN))
