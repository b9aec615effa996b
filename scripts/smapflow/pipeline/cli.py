"""The `smapflow` command."""

import argparse
import itertools
import os
import re
import shutil
import sys
from pathlib import Path

import yaml

from smapflow import __version__
from smapflow.errors import PROBLEM_MARK, InputError
from smapflow.pipeline.arguments import snakemake_arguments
from smapflow.pipeline.layout import DEFAULT_CONFIG, ROOT
from smapflow.pipeline.terminal import run_snakemake

RUN_HELP = """\
usage: smapflow run [CONFIG.yaml] [TARGET ...] [options]

Run the analysis that a config describes (default: config/config.yaml). Only what
is missing or out of date is computed.

targets:
  all, report  every stage that applies, and results/SYSTEM/report.html (default)
  prepare      read the files, and make the molecule whole in every frame
  mappings     which atoms matter, and whether that holds on other frames
  surrogate    networks that predict the mapping entropy
  landscape    the slow motions and the states; needs no energies
  comparison   what differs between the systems named under `comparisons`

options:
  --cores N           use N cores (default: all)
  --profile slurm     run the jobs on a SLURM cluster
  --config KEY=VALUE  change a setting, as in --config preset=quick
  --dry-run           list the jobs, and run none
  --full-log          show all of Snakemake's output, and not only the progress

Any other option goes to Snakemake, and `snakemake --help` lists them.
"""
_ANALYSE_KEYS = {
    "start": "leave out what comes before this time or frame, as in '10 ns'",
    "stride": "keep every n-th frame",
    "solute": "what to analyse, as in 'protein or resname LIG'",
    "observable": "'structure' or 'slow', in place of the energy",
}


def main() -> None:
    try:
        sys.exit(_dispatch(sys.argv[1:]))
    except InputError as error:
        sys.exit(f"{PROBLEM_MARK}{error}")
    except KeyboardInterrupt:
        stopped = "Stopped. Finished work is kept, and the same command goes on from there."
        print(stopped, file=sys.stderr)
        sys.exit(130)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="smapflow",
        description="Find which atoms of a simulated molecule matter, and the states it visits.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    analyse = commands.add_parser(
        "analyse",
        help="analyse a simulation, with no config",
        description="Write a config, NAME.yaml, and run it. Other options go to `smapflow run`.",
        allow_abbrev=False,
    )
    analyse.add_argument("topology", metavar="TOPOLOGY", help="a pdb, gro, tpr, parm7 or psf file")
    analyse.add_argument(
        "trajectories", metavar="TRAJECTORY", nargs="+", help="a file for each run"
    )
    analyse.add_argument("--temperature", help="of the simulation, in K")
    analyse.add_argument("--preset", default="quick", help="quick (default), standard or paper")
    analyse.add_argument("--name", help="of the config and the results (default: the topology's)")
    for key, meaning in _ANALYSE_KEYS.items():
        analyse.add_argument(f"--{key}", help=meaning)
    commands.add_parser(
        "run",
        help="run a config, or one target: prepare, mappings, surrogate, landscape, comparison",
        add_help=False,
    )
    init = commands.add_parser("init", help="write a commented config and the example")
    init.add_argument("folder", type=Path)
    estimate = commands.add_parser("estimate", help="tell a config's core-hours and memory")
    estimate.add_argument("config", nargs="?", type=Path, default=DEFAULT_CONFIG)
    estimate.add_argument("--configfile", type=Path, help="the same as giving CONFIG")
    return parser


def _dispatch(words: list[str]) -> int:
    if words[:1] == ["run"]:
        return _run(words[1:])
    parser = _parser()
    arguments, others = parser.parse_known_args(words)
    if arguments.command == "analyse":
        return _run([str(_write_config(arguments)), *others])
    parser.parse_args(words)  # the other commands pass nothing on
    if arguments.command == "init":
        _init(arguments.folder)
    else:
        from smapflow.pipeline.estimate import estimate_text

        print(estimate_text(arguments.configfile or arguments.config))
    return 0


def _run(arguments: list[str]) -> int:
    if {"-h", "--help"} & set(arguments):
        print(RUN_HELP, end="")
        return 0
    # Jobs call `python`, which must be this one even if its environment is not activated.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    passed = snakemake_arguments([word for word in arguments if word != "--full-log"])
    return run_snakemake(passed, shows_all=bool({"--full-log", "--verbose"} & set(arguments)))


def _write_config(arguments: argparse.Namespace) -> Path:
    """The same command finds its config again. Another gets a new name, and overwrites nothing."""
    from smapflow.pipeline.config import resolve

    keys = ("topology", "trajectories", "temperature", *_ANALYSE_KEYS)
    given = {key: getattr(arguments, key) for key in keys if getattr(arguments, key)}
    system = {key: int(value) if str(value).isdecimal() else value for key, value in given.items()}
    first = arguments.name or re.sub(
        r"^\W+|[^\w-]", "_", Path(arguments.topology).name.split(".")[0]
    )
    for name in itertools.chain([first], (f"{first}-{number}" for number in itertools.count(2))):
        config = {"preset": arguments.preset, "systems": {name: system}}
        resolve(config)
        path, text = Path(f"{name}.yaml"), yaml.safe_dump(config, sort_keys=False).encode()
        if not path.exists() and not Path("results", name).exists():
            path.write_bytes(text)
        if path.is_file() and path.read_bytes() == text:
            break
    print(
        f"The settings are in {path}. To change them, edit it and `smapflow run {path}`.",
        flush=True,
    )
    return path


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
