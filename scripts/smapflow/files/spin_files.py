"""Reading a spin system: a table of states, and a column of their probabilities."""

import numpy as np
from numpy.typing import NDArray

from smapflow.errors import InputError
from smapflow.files.text_tables import read_numbers

FEWEST_COUNTED_ROWS = 5  # a spin may well take a few values in order


def read_states(path: str) -> NDArray[np.float64]:
    """(rows, spins). No column is passed over, since that would renumber the spins after it."""
    table = read_numbers(path)
    spins = [table.column(index) for index in range(table.values.shape[1])]
    if np.isnan(spins[-1]).all() and not any(table.names[-1:]):  # rows that end in a separator
        spins.pop()
    cure = "Save the table with the spins alone."
    for number, column in enumerate(spins, 1):
        if np.isnan(column).all():
            raise InputError(f"{path}: column {number} holds no numbers. {cure}")
        if len(column) >= FEWEST_COUNTED_ROWS and (np.diff(column) > 0).all():
            raise InputError(
                f"{path}: column {number} counts up from {column[0]:g}, as row numbers do. {cure}"
            )
    return np.transpose(spins)
