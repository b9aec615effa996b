"""The tables of effects, as the opening, the figures and the molecule's view read them."""

import pandas as pd

from smapflow.report.names import atom_names, residue_names
from smapflow.results import Results


def named_table(results: Results, name: str) -> pd.DataFrame:
    """A table whose name ends in _atoms or _residues, with a `label` for each row."""
    table, names = results.table(name), atom_names if name.endswith("_atoms") else residue_names
    return table.assign(label=names(results.atoms)) if len(table) else table


def coarsest(results: Results) -> str:
    """Bare coordinates have no residues to speak of."""
    return "residues" if results.atoms.has_names else "atoms"


def findings(results: Results, of: str) -> pd.DataFrame:
    """The "atoms" or "residues" that pass the test, largest effect first, and which are `tied`."""
    table = named_table(results, f"mappings/effects_{of}")
    table["tied"] = table["rank"].duplicated(keep=False)
    return table[table["significant"]].sort_values("effect", ascending=False, kind="stable")
