"""The `smapflow` command."""

import argparse
import os
import shutil
import sys
from pathlib import Path

from smapflow import __version__
from smapflow.errors import PROBLEM_MARK, InputError
from smapflow.pipeline.arguments import snakemake_arguments
from smapflow.pipeline.layout import DEFAULT_CONFIG, ROOT
from smapflow.pipeline.terminal import run_snakemake


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="smapflow", description="Mapping entropy and conformational landscapes of proteins."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    init = commands.add_parser("init", help="write a commented config and the example")
    init.add_argument("folder", type=Path)
    commands.add_parser("run", help="run the workflow; takes Snakemake's arguments", add_help=False)
    estimate = commands.add_parser("estimate", help="tell a config's core-hours and memory")
    estimate.add_argument("--configfile", type=Path, default=DEFAULT_CONFIG)
    try:
        if sys.argv[1:2] == ["run"]:
            _run(sys.argv[2:])
        arguments = parser.parse_args()
        if arguments.command == "init":
            _init(arguments.folder)
        else:
            from smapflow.pipeline.estimate import estimate_text

            print(estimate_text(arguments.configfile))
    except InputError as error:
        sys.exit(f"{PROBLEM_MARK}{error}")
    except KeyboardInterrupt:
        print(
            "Stopped. Finished work is kept, and the same command goes on from there.",
            file=sys.stderr,
        )
        sys.exit(130)


def _init(folder: Path) -> None:
    target = folder / "config"
    if target.exists():
        raise InputError(f"{target} exists already, and was left as it is. Choose another folder.")
    # Plain copies, so that the files of a read-only install can be edited.
    for source in [ROOT / "config" / "config.yaml", *(ROOT / "config" / "example").glob("*.*")]:
        copy = target / source.relative_to(ROOT / "config")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
    print(f"Wrote {target / 'config.yaml'}. In {folder}, `smapflow run` runs the example.")


def _run(arguments: list[str]) -> None:
    # Jobs call `python`, which must be this one even if its environment is not activated.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    sys.exit(run_snakemake(snakemake_arguments(arguments)))
