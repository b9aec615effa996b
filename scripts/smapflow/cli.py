"""The `smapflow` command."""

import argparse
import os
import shutil
import sys
from pathlib import Path

from smapflow import __version__
from smapflow.errors import PROBLEM_MARK, InputError
from smapflow.sources import ROOT

# Without `code`: it would go by the scripts' dates, which a reinstall changes. Each rule has a
# digest of its code among its params.
RERUN_TRIGGERS = ("mtime", "params", "input", "software-env")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="smapflow", description="Mapping entropy and conformational landscapes of proteins."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("init", help="write a commented config and the example").add_argument(
        "folder", type=Path
    )
    commands.add_parser("run", help="run the workflow; takes Snakemake's arguments", add_help=False)
    estimate = commands.add_parser(
        "estimate", help="tell the core-hours and memory that a config takes"
    )
    estimate.add_argument("--configfile", type=Path, default=Path("config/config.yaml"))
    try:
        if sys.argv[1:2] == ["run"]:
            _run(sys.argv[2:])
        arguments = parser.parse_args()
        if arguments.command == "init":
            _init(arguments.folder)
        else:
            from smapflow.estimate import estimate_text

            print(estimate_text(arguments.configfile))
    except InputError as error:
        sys.exit(f"{PROBLEM_MARK}{error}")


def _init(folder: Path) -> None:
    target = folder / "config"
    if target.exists():
        raise InputError(f"{target} exists already, and was left as it is. Choose another folder.")
    # Plain copies, so that the files of a read-only install can be edited.
    for source in [ROOT / "config" / "config.yaml", *(ROOT / "config" / "example").glob("*.*")]:
        copy = target / source.relative_to(ROOT / "config")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
    print(
        f"Wrote {target / 'config.yaml'}. To run the example, go to {folder} and type: smapflow run"
    )


def _run(arguments: list[str]) -> None:
    slurm = str(ROOT / "workflow" / "profiles" / "slurm")
    arguments = [
        word
        for argument in arguments
        for word in (argument.split("=", 1) if argument.startswith("--profile=") else [argument])
    ]
    arguments = [
        slurm if pair == ("--profile", "slurm") else pair[1]
        for pair in zip(["", *arguments], arguments, strict=False)
    ]
    defaults = ["--rerun-incomplete", "--rerun-triggers", *RERUN_TRIGGERS]
    if "--profile" not in arguments:
        defaults += ["--cores", "all"]
    snakefile = ["--snakefile", str(ROOT / "workflow" / "Snakefile")]
    # Jobs call `python`, which must be this one even if its environment is not activated.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *defaults, *snakefile, *arguments])
