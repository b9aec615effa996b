import os
import re
import shutil
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(str(workflow.current_basedir)).parents[1] / "scripts"))

import yaml
from smapflow.pipeline import config as configuration
from smapflow.pipeline.costs import MAIN, SHARD_SIZE, request
from smapflow.errors import PROBLEM_MARK, InputError
from smapflow.pipeline.sources import ROOT, code_digest

# Snakemake would merge the example with the user's --configfile, and run both.
if (
    not workflow.overwrite_configfiles
    and "systems" not in config
    and Path("config/config.yaml").is_file()
):

    configfile: "config/config.yaml"


try:
    SETTINGS = configuration.resolve(config)
except InputError as error:
    sys.exit(f"{PROBLEM_MARK}{error}")

SYSTEMS = SETTINGS["systems"]
SIMULATED = [name for name, system in SYSTEMS.items() if not system["labels"]]
LABELLED = [name for name in SYSTEMS if name not in SIMULATED]
CLUSTER = SETTINGS["cluster"]
CAPTIONS = yaml.safe_load((ROOT / "workflow/report/captions.yaml").read_bytes())

STARTED = time.time()

# Decided by what is installed, which login and compute nodes agree on.
MAY_HAVE_GPU = shutil.which("nvidia-smi") or (CLUSTER["gpus"] and shutil.which("sbatch"))
if SETTINGS["device"] == "cuda" or (SETTINGS["device"] == "auto" and MAY_HAVE_GPU):
    GPU_ENV = "../../envs/learning-cuda.yaml"
    os.environ.setdefault("CONDA_OVERRIDE_CUDA", "13.0")  # login nodes have no driver
else:
    GPU_ENV = "../../envs/learning-cpu.yaml"


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    system=one_of(SYSTEMS),
    size=rf"{MAIN}|\d+",
    run=r"\d+",
    shard=r"\d+",
    model=r"[a-z]+",


def setting(*keys):
    """A function of the wildcards, so that a rule reruns only when its own settings change."""

    def look_up(wildcards):
        value = SYSTEMS[wildcards.system]
        for key in keys:
            value = value[key]
        return value

    return look_up


def section(*keys):
    return lambda wildcards: {key: SYSTEMS[wildcards.system][key] for key in keys}


def flattened(runs):
    return [path for parts in runs for path in parts]


def trajectory_files(wildcards):
    return flattened(SYSTEMS[wildcards.system]["trajectories"])


def energy_files(wildcards):
    system = SYSTEMS[wildcards.system]
    energies = system["energies"]
    return flattened(energies["files"] + system["probabilities"]) + energies["parameters"]


def index_files(*keys):
    return lambda wildcards: configuration.index_files(SYSTEMS[wildcards.system], keys)


def sites_of(wildcards):
    return SYSTEMS[wildcards.system]["sites"] if wildcards.size == MAIN else int(wildcards.size)


def shard_numbers(wildcards):
    start = int(wildcards.shard) * SHARD_SIZE
    return [start, min(start + SHARD_SIZE, SYSTEMS[wildcards.system]["random_mappings"])]


def shards(wildcards):
    count = -(-SYSTEMS[wildcards.system]["random_mappings"] // SHARD_SIZE)
    return expand(
        rules.label_random.output.scored,
        system=wildcards.system,
        size=wildcards.get("size", MAIN),
        shard=range(count),
    )


def annealing_runs(wildcards):
    runs = range(1, SYSTEMS[wildcards.system]["annealing"]["runs"] + 1)
    return expand(
        rules.anneal.output.run, system=wildcards.system, size=wildcards.get("size", MAIN), run=runs
    )


def scanned_sizes(wildcards):
    system = SYSTEMS[wildcards.system]
    sizes = [MAIN, *(size for size in system["scan"] if size != system["sites"])]
    return expand(rules.validate.output.summary, system=wildcards.system, size=sizes)


def of_main(path):
    return str(path).replace("{size}", MAIN)


def trained(output):
    def paths(wildcards):
        models = ["ridge", "mlp", *SYSTEMS[wildcards.system]["surrogate"]["networks"]]
        return expand(output, system=wildcards.system, model=models)

    return paths


def training_budget(wildcards):
    settings = SYSTEMS[wildcards.system]["surrogate"]
    keys = {
        "ridge": [],
        "mlp": ["epochs"],
        "embedding": ["epochs", "members"],
        "paper": ["paper_epochs"],
    }
    return {key.removeprefix("paper_"): settings[key] for key in keys[wildcards.model]}


def label_files(wildcards):
    labels = SYSTEMS[wildcards.system]["labels"]
    return [labels[key] for key in ("mappings", "values", "runs") if labels[key]]


def study_files():
    return [
        rules.make_whole.output.coordinates,
        rules.choose_frames.output.sample,
        rules.energies.output.energies,
    ]


def stage_outputs(stage, name):
    """The files that a stage makes for one system."""
    system, simulated = SYSTEMS[name], name in SIMULATED
    wanted = {
        "prepare": {rules.make_whole: simulated, rules.prepare_structure: not simulated},
        "mappings": dict.fromkeys(
            [rules.summarise_mappings, rules.compare, rules.export_best], simulated
        ),
        "surrogate": {
            rules.evaluate: system["surrogate"],
            rules.density_of_states: system["explore"],
            rules.rescore_bins: system["explore"] and simulated,
            rules.guided_search: system["explore"] and simulated,
        },
        "landscape": dict.fromkeys(
            [rules.tica, rules.train_encoder, rules.find_states], system["landscape"]
        ),
        "both": {rules.score_mappings_dynamics: system["landscape"]},
    }
    return [
        str(path).format(system=name)
        for step, needed in wanted[stage].items()
        if needed
        for path in step.output
    ]


def stage(name):
    return lambda wildcards: [path for system in SYSTEMS for path in stage_outputs(name, system)]


def everything(wildcards):
    stages = ("prepare", "mappings", "surrogate", "landscape", "both")
    histories = (
        trained(rules.train.output.history)(wildcards)
        if SYSTEMS[wildcards.system]["surrogate"]
        else []
    )
    return [path for stage in stages for path in stage_outputs(stage, wildcards.system)] + histories


def resources_of(name, gpu=False):
    """Memory and time by the size of the job, doubled on each retry, and its place on a cluster."""

    def amount(kind):
        return lambda wildcards, attempt: request(
            name, SYSTEMS[wildcards.system], dict(wildcards.items()), attempt, CLUSTER["most_hours"]
        )[kind]

    on_gpu = gpu and CLUSTER["gpus"]
    placement = {
        "gpu": 1 if on_gpu else None,
        "slurm_partition": CLUSTER["gpu_partition" if on_gpu else "partition"],
        "slurm_account": CLUSTER["account"],
    }
    return {
        "mem_mb": amount("mem_mb"),
        "runtime": amount("runtime"),
        **{key: value for key, value in placement.items() if value},
    }


def repeat_problems():
    """Say last what a job said first, since its sentence has scrolled away or was on a node."""
    logs = [log for name in SYSTEMS for log in Path("results", name, "logs").glob("*.log")]
    lines = [
        line
        for log in logs
        if log.stat().st_mtime >= STARTED
        for line in log.read_text("utf-8").splitlines()
    ]
    for problem in dict.fromkeys(
        line[line.index(PROBLEM_MARK) :] for line in lines if PROBLEM_MARK in line
    ):
        print(problem, file=sys.stderr)
