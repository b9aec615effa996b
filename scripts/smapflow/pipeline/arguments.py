"""From the arguments of `smapflow run` to Snakemake's."""

import argparse
from pathlib import Path

from smapflow.pipeline.config_file import read_config
from smapflow.pipeline.layout import ROOT, SNAKEFILE
from smapflow.settings import STAGES

TARGETS = (*STAGES, "report", "all")
_CONFIG_ENDINGS = (".yaml", ".yml")


def snakemake_arguments(arguments: list[str]) -> list[str]:
    """Targets and configs may stand anywhere. Snakemake would take a late target for a file."""
    parser = argparse.ArgumentParser(prog="smapflow run", add_help=False, allow_abbrev=False)
    parser.add_argument("--profile", action="append", default=[])
    parser.add_argument("--configfile", "--configfiles", nargs="+", action="extend", default=[])
    parser.add_argument("--config", "-C", nargs="+", action="extend", default=[])
    known, others = parser.parse_known_args(arguments)
    leading = next((n for n, word in enumerate(others) if word.startswith("-")), len(others))
    words = [*others[:leading], *known.configfile, *(w for w in known.config if "=" not in w)]
    configs = [
        word
        for word in words
        if word.endswith(_CONFIG_ENDINGS) or (word in known.configfile and not _is_target(word))
    ]
    for path in configs:
        read_config(Path(path))  # for a sentence, where Snakemake would give a traceback
    command = [word for word in words if word not in configs]
    command += ["--snakefile", str(SNAKEFILE), "--rerun-incomplete"]
    # What a result was made from is on record with it, so dates of scripts do not count.
    command += ["--rerun-triggers", "mtime"]
    command += ["--scheduler", "greedy"]  # the default starts a solver after every job
    if configs:
        command += ["--configfile", *(str(Path(path).expanduser()) for path in configs)]
    if overrides := [word for word in known.config if "=" in word]:
        command += ["--config", *overrides]
    for profile in known.profile:
        bundled = ROOT / "workflow/profiles/slurm"
        command += ["--profile", str(bundled) if profile == "slurm" else profile]
    return [*command, *(["--cores", "all"] if not known.profile else []), *others[leading:]]


def _is_target(word: str) -> bool:
    return word in TARGETS or word.startswith("results/")
