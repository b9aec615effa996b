"""Reading a spin system: a table of states, and a column of their probabilities."""

import numpy as np
from numpy.typing import NDArray

from smapflow.errors import InputError
from smapflow.files.text_tables import read_numbers

FEWEST_COUNTED_ROWS = 5  # a spin may well take a few values in order


def read_states(path: str) -> NDArray[np.float64]:
    """(rows, spins). A column of text, or of nothing, is no spin."""
    table = read_numbers(path)
    columns = [table.column(index) for index in range(table.values.shape[1])]
    spins = [column for column in columns if not np.isnan(column).all()]
    for column in spins:
        if len(column) >= FEWEST_COUNTED_ROWS and (np.diff(column) > 0).all():
            raise InputError(
                f"{path} has a column that counts up from {column[0]:g}, as row numbers or times"
                " do. Save the table with the spins alone."
            )
    return np.transpose(spins)
