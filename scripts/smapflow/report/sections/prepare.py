"""The report on what was read."""

from typing import Any

from smapflow.atoms import Atoms
from smapflow.report.names import atom_noun
from smapflow.report.wording import counted, listing
from smapflow.results import Results
from smapflow.settings import System

FIGURES = ()


def context(results: Results, settings: System) -> dict[str, Any]:
    atoms, prepared = results.atoms, results.prepared.summary
    noun = atom_noun(atoms)
    particles = counted(len(atoms), "heavy atom" if atoms.has_names and noun == "atom" else noun)
    size = f"{counted(prepared.residues, 'residue')}, {particles}"
    return {
        "is_one_molecule": not settings.comparison and not settings.spins,
        "simulations": counted(len(prepared.frames_per_run), "simulation"),
        "particles": particles,
        "molecule": f"{_kind_of(atoms)} ({size})" if atoms.has_names else particles,
    }


def _kind_of(atoms: Atoms) -> str:
    parts = {"a protein": atoms.is_protein, "a nucleic acid": atoms.is_nucleic}
    polymers = listing(name for name, members in parts.items() if members.any())
    if not polymers:
        return "a molecule"
    return polymers if atoms.is_polymer.all() else f"{polymers} with ligands or ions"
