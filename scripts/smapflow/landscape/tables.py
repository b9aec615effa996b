"""What the landscape stage tells people. States and runs count from 1 here."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.frames import Frames
from smapflow.landscape.features import couples_among, distances
from smapflow.landscape.pairs import Pairs
from smapflow.landscape.scores import held_out_vamp2
from smapflow.landscape.states import States
from smapflow.landscape.tica import slow_modes
from smapflow.superposing import superposed

FRAMES_PER_STATE = 20
RANDOM_MAPPINGS = 20


def _frame_columns(frames: Frames) -> dict[str, Any]:
    return frames.columns() | {"frame_in_run": frames.numbers_read}


def state_table(states: States, frames: Frames, temperature: float) -> dict[str, Any]:
    return states.columns(temperature) | {
        name: column[states.representatives] for name, column in _frame_columns(frames).items()
    }


def frame_table(
    states: States,
    frames: Frames,
    tica: NDArray[np.float64],
    learned: NDArray[np.float64],
) -> dict[str, Any]:
    coordinates = {
        f"{name}_{number}": column.round(5)
        for name, matrix in (("tica", tica), ("learned", learned))
        for number, column in enumerate(matrix.T, 1)
    }
    return {**_frame_columns(frames), "state": states.labels + 1, **coordinates}


def structures(
    states: States, atoms: Atoms, coordinates: NDArray[np.float32]
) -> Iterator[tuple[str, str]]:
    """File names and PDB text: each state's representative and sample, all superposed."""
    for state, frame in enumerate(states.representatives):
        (representative,) = superposed(coordinates[[frame]], coordinates[states.representatives[0]])
        sample = superposed(coordinates[states.frames_of(state, FRAMES_PER_STATE)], representative)
        yield f"state{state + 1}.pdb", atoms.pdb(representative)
        yield f"state{state + 1}_sample.pdb", atoms.pdb(*sample)


def mapping_table(
    coordinates: NDArray[np.float32],
    pairs: Pairs,
    dimensions: int,
    optimised: NDArray[np.int64],
    random: NDArray[np.int64],
    compared: dict[str, list[int]],
) -> dict[str, Any]:
    """The held-out VAMP-2 of TICA on the distances among each mapping's atoms."""
    rows = [("optimised", atoms) for atoms in optimised] + [
        ("random", atoms) for atoms in random[:RANDOM_MAPPINGS]
    ]
    rows += [(name, np.array(atoms)) for name, atoms in compared.items()]
    rows = [(name, atoms) for name, atoms in rows if len(atoms) > 1]
    modes = (
        slow_modes(coordinates, pairs, dimensions, distances(couples_among(atoms)))
        for _, atoms in rows
    )
    scores = [held_out_vamp2(each[:, :dimensions], pairs) for each in modes]
    return {
        "name": [name for name, _ in rows],
        "vamp2": scores,
        "atoms": [atoms for _, atoms in rows],
    }
