"""The user's config: checked, completed with defaults, and with its files found.

This runs in Snakemake's own process, so it needs nothing that Snakemake does not bring.
"""

import difflib
import glob
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import jsonschema
import yaml

from smapflow.errors import InputError
from smapflow.pipeline.sources import ROOT

Section: TypeAlias = dict[str, Any]

_EXCLUSIVE = [
    ("labels", "trajectories"),
    ("clusters", "cut_distance"),
    ("probabilities", "energies"),
    ("energies.files", "energies.forcefield"),
    ("energies.files", "energies.parameters"),
    ("energies.files", "energies.solvent"),
    ("energies.forcefield", "energies.parameters"),
]
_LOOKS_LIKE_A_FILE = re.compile(r"\S*/.*|.*\.[A-Za-z]{2,4}")


def _read_yaml(name: str) -> Section:
    section: Section = yaml.load((ROOT / "workflow" / name).read_bytes(), yaml.CSafeLoader)
    return section


def resolve(given: Mapping[str, Any]) -> Section:
    """Every key of the schema is in the result. Those unset and without a default are None."""
    config, schema = (
        json.loads(json.dumps(given, default=str)),
        _read_yaml("schemas/config.schema.yaml"),
    )
    errors = jsonschema.Draft202012Validator(schema).iter_errors(config)
    # A misspelt key is also a missing one, and the first is the better hint.
    error = min(errors, key=lambda each: each.validator != "additionalProperties", default=None)
    if error:
        raise InputError(_sentence(error))
    config = _completed(config, {}, schema)
    preset = _read_yaml("presets.yaml")[config["preset"]]
    for name, system in config["systems"].items():
        _check_exclusive(name, system)
        completed = _completed(system, preset, schema["$defs"]["system"])
        config["systems"][name] = _with_files(name, completed)
    return config


def _sentence(error: jsonschema.ValidationError) -> str:
    place = ".".join(map(str, error.absolute_path))
    where = f"`{place}` in the config" if place else "The config"
    rule: Any = error.schema
    instance: Any = error.instance
    if error.validator == "additionalProperties":
        key = next(key for key in instance if key not in rule["properties"])
        close = difflib.get_close_matches(key, rule["properties"], 1)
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
    section = {}
    for key, rule in schema["properties"].items():
        value = given.get(key, preset.get(key, rule.get("default")))
        if "properties" in rule and (value is True or isinstance(value, dict)):
            value = _completed({} if value is True else value, preset.get(key) or {}, rule)
        # YAML and the schema let 20.0 pass for 20.
        is_count = isinstance(value, float) and value.is_integer() and rule.get("type") != "number"
        section[key] = int(value) if is_count else value
    return section


def _check_exclusive(name: str, system: Section) -> None:
    keys = {*system, *(f"energies.{key}" for key in system.get("energies", {}))}
    for first, second in _EXCLUSIVE:
        if first in keys and second in keys:
            raise InputError(
                f"`systems.{name}` in the config has both `{first}` and `{second}`. Keep one."
            )


def _with_files(name: str, system: Section) -> Section:
    """Globs expanded into runs of parts, every file checked, and impossible stages switched off."""
    energies = system["energies"]
    try:
        system["topology"] = _file(system["topology"])
        system["trajectories"] = _runs(system["trajectories"])
        system["probabilities"] = _runs(system["probabilities"])
        energies["files"] = _runs(energies["files"])
        energies["parameters"] = [_file(path) for path in energies["parameters"] or []]
        for key in ("mappings", "values", "runs"):
            if system["labels"] and system["labels"][key]:
                system["labels"][key] = _file(system["labels"][key])
        for path in index_files(system):
            _file(path)
    except InputError as error:
        raise InputError(f"System {name}: {error}") from None
    if Path(system["topology"]).suffix.lower() == ".xyz" and not system["labels"]:
        system["surrogate"] = system["landscape"] = False
    if system["labels"]:
        system["landscape"] = False
    if not system["surrogate"]:
        system["explore"] = False
    return system


def index_files(
    system: Section, keys: Sequence[str] = ("selection", "forced", "compare")
) -> list[str]:
    """Those selections under `keys` that name files, whether or not they exist."""
    selections = [
        each
        for key in keys
        for each in (system[key].values() if key == "compare" else [system[key]])
        if each
    ]
    return [
        each for each in selections if _LOOKS_LIKE_A_FILE.fullmatch(each) or os.path.isfile(each)
    ]


def _file(path: str) -> str:
    found = Path(path).expanduser()
    if not found.is_file():
        raise InputError(
            f"there is no file {path}. Paths are relative to the working directory, {Path.cwd()}."
        )
    return str(found)


def _as_people_count(path: str) -> list[str | int]:
    return [
        int(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"(\d+)", path))
    ]


def _matches(pattern: str) -> list[str]:
    literal = Path(pattern).expanduser()
    found = (
        []
        if literal.is_file()
        else sorted(glob.glob(str(literal), recursive=True), key=_as_people_count)
    )
    return [_file(path) for path in found or [pattern]]


def _runs(entries: str | list[Any] | None) -> list[list[str]]:
    runs = []
    for entry in [entries] if isinstance(entries, str) else entries or []:
        if isinstance(entry, str):
            runs += [[path] for path in _matches(entry)]
        else:
            runs.append([path for pattern in entry for path in _matches(pattern)])
    seen = set()
    for path in (path for run in runs for path in run):
        if Path(path).resolve() in seen:
            raise InputError(f"{path} is listed twice, so its frames would be too. List it once.")
        seen.add(Path(path).resolve())
    return runs
