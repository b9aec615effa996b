"""What the landscape stage tells people. States and runs count from 1 here."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.frames import Frames, evenly_spaced
from smapflow.landscape.features import distances, superposed
from smapflow.landscape.pairs import Pairs
from smapflow.landscape.states import States
from smapflow.landscape.tica import held_out_vamp2, of_every_frame, slow_coordinates

FRAMES_PER_STATE = 20
RANDOM_MAPPINGS = 20
CORRELATED_FRAMES = 2000


def state_table(states: States, frames: Frames, temperature: float) -> dict[str, Any]:
    return states.columns(temperature) | {
        name: column[states.representatives] for name, column in frames.columns().items()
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
    return {**frames.columns(), "state": states.labels + 1, **coordinates}


def structures(
    states: States, protein: Atoms, coordinates: NDArray[np.float32]
) -> Iterator[tuple[str, str]]:
    """File names and PDB text: each state's representative, and a sample superposed on it."""
    for state, frame in enumerate(states.representatives):
        (representative,) = superposed(coordinates[[frame]], coordinates[states.representatives[0]])
        sample = superposed(coordinates[states.frames_of(state, FRAMES_PER_STATE)], representative)
        yield f"state{state + 1}.pdb", protein.pdb(representative)
        yield f"state{state + 1}_sample.pdb", protein.pdb(*sample)


def cosine_correlation(embedding: NDArray[np.floating], tica: NDArray[np.floating]) -> float:
    """Pearson's r between the two spaces' cosine similarities, over pairs of these frames."""
    upper = np.triu_indices(len(tica), 1)
    directions = (
        points / np.linalg.norm(points, axis=1, keepdims=True) for points in (embedding, tica)
    )
    return float(np.corrcoef([(each @ each.T)[upper] for each in directions])[0, 1])


def held_out_cosine_correlation(
    embedding: NDArray[np.floating], tica: NDArray[np.floating], pairs: Pairs
) -> float:
    scored = evenly_spaced(pairs.held_out, CORRELATED_FRAMES)
    return cosine_correlation(embedding[scored], tica[scored])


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
    rows += [(name, np.array(atoms)) for name, atoms in compared.items() if len(atoms) > 1]
    scores = [
        held_out_vamp2(
            slow_coordinates(of_every_frame(distances(atoms), coordinates), pairs, dimensions)[0],
            pairs,
        )
        for _, atoms in rows
    ]
    return {
        "name": [name for name, _ in rows],
        "vamp2": scores,
        "atoms": [atoms for _, atoms in rows],
    }
