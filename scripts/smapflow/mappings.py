"""Mappings: the subsets of heavy atoms that a coarse-grained model keeps."""

import enum
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from smapflow.errors import InputError


class Stream(enum.IntEnum):
    """Independent random streams of one seed."""

    RANDOM_MAPPINGS = 0
    ANNEALING = 1
    GUIDED_SEARCH = 2
    WANG_LANDAU = 3
    EFFECTS = 4


def checked_mappings(mappings: ArrayLike, atoms: int) -> NDArray[np.int64]:
    """Sorted indices of one mapping, or of one per row, out of `atoms` atoms."""
    try:
        given = np.asarray(mappings)
    except ValueError:
        raise InputError(
            "The mappings differ in size. Give them all the same number of atoms."
        ) from None
    if given.ndim == 0 or given.shape[-1] == 0 or given.dtype.kind not in "iu":
        raise InputError("A mapping is a non-empty list of whole-number atom indices.")
    ordered = np.sort(given.astype(np.int64), axis=-1)
    unknown = (ordered < 0) | (ordered >= atoms)
    if unknown.any():
        raise InputError(
            f"There is no atom {ordered[unknown][0]}. Indices count the heavy atoms from 0 to"
            f" {atoms - 1}."
        )
    repeated = ordered[..., 1:] == ordered[..., :-1]
    if repeated.any():
        raise InputError(
            f"Atom {ordered[..., 1:][repeated][0]} is in a mapping twice. List each atom once."
        )
    return ordered


def masks_of(mappings: NDArray[np.int64], atoms: int) -> NDArray[np.bool_]:
    """(mappings, atoms): which atoms each mapping keeps."""
    masks = np.zeros((len(mappings), atoms), bool)
    np.put_along_axis(masks, mappings, True, axis=1)
    return masks


@dataclass(frozen=True)
class MappingSpace:
    """All mappings of `sites` atoms: the `forced` ones, and the rest from the `candidates`."""

    sites: int
    candidates: NDArray[np.int64]
    forced: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))

    def __post_init__(self) -> None:
        atoms = len(self.optional) + len(self.forced)
        if not 1 <= self.sites <= atoms:
            raise InputError(
                f"A mapping cannot have {self.sites} sites: there are {atoms} heavy atoms to choose"
                f" from. Set `sites` below {atoms}."
            )
        if self.free_sites < 0:
            raise InputError(
                f"{len(self.forced)} forced atoms do not fit in {self.sites} sites. "
                "Raise `sites` or force fewer atoms."
            )

    @property
    def optional(self) -> NDArray[np.int64]:
        return np.setdiff1d(self.candidates, self.forced)

    @property
    def free_sites(self) -> int:
        return self.sites - len(self.forced)

    def complete(self, chosen: NDArray[np.int64]) -> NDArray[np.int64]:
        """The mappings that have the `chosen` (..., free sites) beside the forced atoms."""
        forced = np.broadcast_to(self.forced, (*chosen.shape[:-1], len(self.forced)))
        return np.sort(np.concatenate([forced, chosen], axis=-1), axis=-1)

    def random(self, seed: int, numbers: range) -> NDArray[np.int64]:
        """Uniform draws. Each depends on its number alone, however the work is divided."""
        optional = self.optional
        generators = (np.random.default_rng([seed, Stream.RANDOM_MAPPINGS, n]) for n in numbers)
        return self.complete(
            np.array([rng.choice(optional, self.free_sites, replace=False) for rng in generators])
        )
