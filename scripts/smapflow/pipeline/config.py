"""The user's config: checked, completed with defaults, and with its files found.

This runs in Snakemake's own process, so it needs nothing that Snakemake does not bring.
"""

import difflib
import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import jsonschema
import yaml

from smapflow.errors import InputError
from smapflow.files.typed import typed
from smapflow.pipeline import paths
from smapflow.pipeline.layout import ROOT
from smapflow.pipeline.spelling import respelt
from smapflow.settings import Config

Section: TypeAlias = dict[str, Any]

SHARED_KEYS = ("preset", "seed", "device")  # top-level keys that bear on each system's results
_EXCLUSIVE = [
    ("labels", "trajectories"),
    ("clusters", "cut_distance"),
    ("probabilities", "energies"),
    ("observable", "energies"),
    ("observable", "probabilities"),
    ("spins", "topology"),
    ("energies.files", "energies.forcefield"),
    ("energies.files", "energies.parameters"),
    ("energies.files", "energies.solvent"),
    ("energies.forcefield", "energies.parameters"),
]


@functools.cache
def _read_yaml(name: str) -> Section:
    section: Section = yaml.load((ROOT / "workflow" / name).read_bytes(), yaml.CSafeLoader)
    return section


def resolve(given: Mapping[str, Any], in_memory: bool = False, no_energies: bool = False) -> Config:
    """With `in_memory`, the topology and the trajectories are mere labels.

    `no_energies` tells that an array, of which the config knows nothing, takes their place.
    """
    schema = _read_yaml("schemas/config.schema.yaml")
    config = respelt(given, schema, schema)
    errors = jsonschema.Draft202012Validator(schema).iter_errors(config)
    # A misspelt key is also a missing one, and the first is the better hint.
    error = min(errors, key=lambda each: each.validator != "additionalProperties", default=None)
    if error:
        raise InputError(_sentence(error))
    config = _completed(config, {}, schema)
    preset = _read_yaml("presets.yaml")[config["preset"]]
    for name, keys in config["systems"].items():
        _check_exclusive(name, keys)
        system = _completed(keys, preset, schema["$defs"]["system"])
        try:
            _find_files(system, in_memory)
        except InputError as error:
            raise InputError(f"System {name}: {error}") from None
        if system["annealing"]:
            is_given = isinstance(keys.get("annealing"), dict) and "steps" in keys["annealing"]
            system["annealing"]["grows"] = not is_given and config["preset"] != "paper"
        _switch_off_impossible_stages(system)
        _check_temperature(name, system, no_energies)
        shared = {key: config[key] for key in SHARED_KEYS}
        config["systems"][name] = system | shared | {"name": name, "comparison": []}
    pairs, systems = config["comparisons"], config["systems"]
    systems |= {name: comparison_of(name, pair, systems) for name, pair in pairs.items()}
    return typed(Config, config)


def comparison_of(name: str, pair: list[str], systems: dict[str, Section]) -> Section:
    """A system of its own, with the frames of both and the settings of the first."""
    if name.lower() in map(str.lower, systems):
        raise InputError(f"The comparison `{name}` has the name of a system. Rename one of them.")
    for each in pair:
        if each not in systems or systems[each]["labels"] or systems[each]["spins"]:
            raise InputError(
                f"The comparison `{name}` names `{each}`, which is no system with trajectories."
                f" The systems are {', '.join(systems)}."
            )
    first, second = (systems[each] for each in pair)
    landscape = first["landscape"] or second["landscape"]
    return first | {
        "name": name,
        "comparison": pair,
        "temperature": first["temperature"] or second["temperature"],
        "landscape": landscape and landscape | {"holdout_runs": None},
        **dict.fromkeys(["mappings", "annealing", "surrogate", "explore"], False),
    }


def _sentence(error: jsonschema.ValidationError) -> str:
    place = ".".join(map(str, error.absolute_path))
    where = f"`{place}` in the config" if place else "The config"
    rule: Any = error.schema
    instance: Any = error.instance
    if error.validator == "additionalProperties":
        key = next(key for key in instance if key not in rule["properties"])
        close = difflib.get_close_matches(key.lower(), rule["properties"], 1)
        known = ", ".join(rule["properties"])
        cure = f"Did you mean `{close[0]}`?" if close else f"The keys there are {known}."
        return f"{where} has an unknown key, `{key}`. {cure}"
    if error.validator == "required":
        missing = next(key for key in rule["required"] if key not in instance)
        return f"{where} lacks `{missing}`. Add it."
    if error.validator == "dependentRequired":
        return f"{where} describes files, but lacks `files`. Add it."
    wanted = f"one of {', '.join(rule['enum'])}" if "enum" in rule else rule.get("description")
    cure = f"Give {wanted}" if wanted else error.message
    return f"{where} cannot be {instance!r}. {cure}."


def _completed(given: Section, preset: Section, schema: Section) -> Section:
    """Every key of the schema. Those unset and without a default are None."""
    section = {}
    for key, rule in schema["properties"].items():
        value = given.get(key, preset.get(key, rule.get("default")))
        if "properties" in rule and (value is True or isinstance(value, dict)):
            value = _completed({} if value is True else value, preset.get(key) or {}, rule)
        section[key] = value
    return section


def _check_exclusive(name: str, system: Section) -> None:
    keys = {*system, *(f"energies.{key}" for key in system.get("energies", {}))}
    for first, second in _EXCLUSIVE:
        if first in keys and second in keys:
            raise InputError(
                f"`systems.{name}` in the config has both `{first}` and `{second}`. Keep one."
            )


def _check_temperature(name: str, system: Section, no_energies: bool) -> None:
    lack = f"`systems.{name}` in the config lacks `temperature`. None is assumed. Add it, in K"
    if system["temperature"]:
        return
    if system["mappings"] and not (no_energies or system["observable"] or system["probabilities"]):
        raise InputError(f"{lack}.")
    if system["landscape"]:
        raise InputError(f"{lack}, for the landscape's free energies, or set `landscape: false`.")


def _find_files(system: Section, in_memory: bool) -> None:
    energies = system["energies"]
    system["trajectories"] = [] if in_memory else paths.runs_of(system["trajectories"])
    if system["topology"] and not in_memory:
        system["topology"] = paths.existing(system["topology"])
    if isinstance(observable := system["observable"], str):
        system["observable"] = {"kind": observable.lower(), "files": [], "columns": [], "join": ""}
    elif observable:
        observable |= {"kind": "files", "files": paths.runs_of(observable["files"])}
    system["probabilities"] = paths.runs_of(system["probabilities"])
    energies["files"] = paths.runs_of(energies["files"])
    energies["parameters"] = [paths.existing(path) for path in energies["parameters"]]
    energies["forcefield"] = [os.path.expanduser(name) for name in energies["forcefield"]]
    for files in system["labels"] or {}, system["spins"] or {}:
        files |= {key: paths.existing(path) for key, path in files.items() if isinstance(path, str)}
    for key in "selection", "forced":
        system[key] = system[key] and paths.selection_or_file(system[key])
    system["compare"] = {k: paths.selection_or_file(v) for k, v in system["compare"].items()}


def _switch_off_impossible_stages(system: Section) -> None:
    if system["spins"]:
        system |= dict.fromkeys(["mappings", "surrogate", "explore", "landscape"], False)
        return
    if system["labels"]:
        system["mappings"] = system["landscape"] = False
    elif ".xyz" in Path(system["topology"].lower()).suffixes:
        system["surrogate"] = system["landscape"] = False
    if not system["mappings"]:
        system["annealing"] = False
        system["surrogate"] = system["labels"] and system["surrogate"]
    if not system["surrogate"]:
        system["explore"] = False
    if system["explore"] and not system["explore"]["runs"]:
        system["explore"]["runs"] = system["annealing"]["runs"] if system["annealing"] else 0
