"""Whether an energy can be recomputed at all, and what to do where it cannot."""

from smapflow.atoms import Atoms
from smapflow.errors import InputError

_WAYS_OUT = (
    "To do without an energy, set `observable: structure`, `observable: slow` or `observable:"
    " {files: ..., columns: [...]}`, or set `mappings: false`."
)


def no_energy(cause_and_cure: str) -> InputError:
    """Every refusal for lack of an energy ends with the questions that need none."""
    return InputError(f"{cause_and_cure} {_WAYS_OUT}")


def refuse_without_chemistry(atoms: Atoms, topology: str) -> None:
    """For `atoms` with their hydrogens. It reads no force field, so one may yet fail to fit."""
    own = "energies in `energies: {files: ..., unit: ...}`"
    if not atoms.has_names:
        problem = f"the atoms of {topology} have no names. Give their {own}"
    elif atoms.is_bead.any():
        problem = f"{topology} is coarse-grained. Give the solute's {own}"
    elif atoms.is_heavy.all():
        problem = (
            f"{topology} or its trajectories have no hydrogens. Give files with all atoms, or the"
            f" solute's {own}"
        )
    else:
        return
    raise no_energy(f"The energy cannot be recomputed, since {problem}.")
