"""Input that comes from a notebook, and has no file."""

import copy
import dataclasses
import os
from dataclasses import dataclass
from numbers import Real
from typing import Any

from smapflow.errors import InputError

_FRAME_VALUES = ("energies", "probabilities", "observable")


@dataclass(frozen=True)
class InMemory:
    """What a notebook hands over in place of files."""

    simulation: Any = None  # an MDAnalysis Universe or an mdtraj Trajectory
    coordinates: Any = None
    runs: Any = None
    energies: Any = None
    probabilities: Any = None
    observable: Any = None

    @property
    def replaces_energies(self) -> bool:
        return self.probabilities is not None or self.observable is not None


def _holds_numbers(value: Any) -> bool:
    is_list = isinstance(value, list | tuple) and all(
        isinstance(each, Real) or _holds_numbers(each) for each in value
    )
    return is_list or hasattr(value, "__array__")


def sorted_input(
    source: Any, trajectories: Any, settings: dict[str, Any]
) -> tuple[InMemory, dict[str, Any]]:
    """What is in memory, and the config keys for the rest. Takes arrays out of `settings`."""
    given = [key for key in _FRAME_VALUES if settings.get(key) is not None]
    if len(given) > 1:
        raise InputError(f"Give either `{given[0]}` or `{given[1]}`.")
    arrays = {
        key: copy.deepcopy(settings.pop(key)) for key in given if _holds_numbers(settings[key])
    }
    if isinstance(source, str | os.PathLike):
        return InMemory(**arrays), {"topology": source, "trajectories": trajectories}
    if trajectories is not None:
        raise InputError("`trajectories` go with a topology file. This source has its own frames.")
    if isinstance(source, InMemory):
        return dataclasses.replace(source, **arrays), dict.fromkeys(
            ("topology", "trajectories"), "arrays"
        )
    label = f"the {type(source).__name__}"
    return InMemory(simulation=source, **arrays), dict.fromkeys(("topology", "trajectories"), label)
