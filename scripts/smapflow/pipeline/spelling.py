"""Values as people type them, turned into the types that the schema asks for."""

import contextlib
import math
import os
import re
from collections.abc import Mapping
from typing import Any, TypeAlias

from smapflow.errors import InputError

Rule: TypeAlias = dict[str, Any]

# Bare numbers below this are far more often degrees Celsius than a simulation's kelvins.
LEAST_BARE_KELVIN = 150
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_TEMPERATURE = re.compile(r"(.*?)\s*°?\s*(K|kelvin|C|celsius)", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(\d[\d_]*\.?\d*|\.\d+)([eE][-+]?\d+)?")


def respelt(value: Any, rule: Rule, schema: Rule) -> Any:
    """What cannot be made to fit is left as it is, for the schema to refuse."""
    while "$ref" in rule:
        own = {key: item for key, item in rule.items() if key != "$ref"}
        rule = schema["$defs"][rule["$ref"].rpartition("/")[2]] | own
    kinds = [rule["type"]] if isinstance(rule.get("type"), str) else rule.get("type", [])
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        other = rule.get("additionalProperties") or {}
        return {
            str(key): respelt(item, rule.get("properties", {}).get(key, other), schema)
            for key, item in value.items()
            if item is not None and item not in ("~", "null")
        }
    if isinstance(value, list | tuple | range):
        return [respelt(item, rule.get("items", {}), schema) for item in value]
    if kinds == ["array"] and not isinstance(value, bool):
        return respelt([value], rule, schema)
    if rule.get("unit") == "K":
        return _kelvin(value)
    return _scalar(os.fspath(value) if isinstance(value, os.PathLike) else value, rule, kinds)


def _scalar(value: Any, rule: Rule, kinds: list[str]) -> Any:
    text = str(value).strip()
    for choice in rule.get("enum", []):
        if text.lower() == choice.lower():
            return choice
    if "boolean" in kinds and text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    if {"integer", "number"} & set(kinds) and _NUMBER.fullmatch(text):
        with contextlib.suppress(ValueError):
            return int(text)
        number = float(text)
        if math.isfinite(number):
            return int(number) if number.is_integer() else number
    return value if isinstance(value, bool) else str(value)


def _kelvin(value: Any) -> Any:
    with_unit = _TEMPERATURE.fullmatch(str(value).strip())
    number = _scalar(with_unit[1] if with_unit else value, {}, ["number"])
    if isinstance(number, str | bool):
        return str(value)
    if with_unit:
        return round(number + 273.15, 9) if with_unit[2][0] in "Cc" else number
    if 0 <= number < LEAST_BARE_KELVIN:
        raise InputError(
            f"The temperature {number} looks like degrees Celsius. Write `{number} °C` if it is,"
            f" or `{number} K` if the simulation was that cold."
        )
    return number
