"""Recomputed energies, their terms and their other medium, against OpenMM's."""

import dataclasses

import numpy as np
import pytest

from smapflow.files import storage
from smapflow.trajectory import potential
from smapflow.trajectory.frame_values import Energies
from systems import EXAMPLE, PDB, energies_of, example_frames, openmm_energies, simulated

FRAMES = example_frames(500)[::50]
WANTED = range(0, 500, 50)
AMBER = "amber14/protein.ff14SB.xml"


@pytest.fixture(scope="module")
def simulation(tmp_path_factory):
    return simulated(tmp_path_factory.mktemp("run"), PDB, EXAMPLE / "run1.xtc")


def variants(energies):
    return dict(zip(energies.variant_names, energies.variants, strict=True))


@pytest.mark.parametrize("file", [AMBER, "amber19-all.xml", "charmm36.xml"])
def test_a_vacuum_energy_comes_with_its_terms_and_with_gbn2(simulation, file):
    energies = energies_of(simulation, WANTED, forcefield=[file])
    found = variants(energies)
    assert list(found) == ["implicit solvent", "bonded", "electrostatic", "van der Waals"]
    np.testing.assert_allclose(energies.variants[1:].sum(axis=0), energies.values)
    np.testing.assert_allclose(
        found["implicit solvent"], openmm_energies(FRAMES, file, "implicit/gbn2.xml"), atol=0.01
    )
    # CHARMM keeps Lennard-Jones in forces of its own, and so shows the split between the two.
    is_split = file == "charmm36.xml"
    pairs = found["electrostatic"] + (0 if is_split else found["van der Waals"])
    np.testing.assert_allclose(pairs, openmm_energies(FRAMES, file, forces="^Nonbonded"), atol=0.01)


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("obc2", {"solvent": "obc2"}),
        ("gbn2", {"solvent": "gbn2"}),
        ("hct", {"forcefield": [AMBER, "implicit/hct.xml"]}),
    ],
)
def test_an_implicit_energy_comes_with_the_vacuums(simulation, model, settings):
    energies = energies_of(simulation, WANTED, **settings)
    expected = openmm_energies(FRAMES, AMBER, f"implicit/{model}.xml")
    np.testing.assert_allclose(energies.values, expected, atol=0.01)
    np.testing.assert_allclose(
        variants(energies)["vacuum"], openmm_energies(FRAMES, AMBER), atol=0.01
    )
    np.testing.assert_allclose(energies.variants[1:].sum(axis=0), energies.values)
    assert energies.variant_names[-1] == "solvation" and "implicit solvent" in energies.source


def test_nothing_depends_on_the_threads(simulation):
    one, three = (energies_of(simulation, threads=threads) for threads in (1, 3))
    np.testing.assert_array_equal(one.values, three.values)
    np.testing.assert_array_equal(one.variants, three.variants)


def test_a_costly_solvent_gets_an_even_sample(simulation, monkeypatch):
    every = variants(energies_of(simulation))["implicit solvent"]
    monkeypatch.setattr(potential, "COMPARISON_SECONDS", 0)
    monkeypatch.setattr(potential, "_SOLVENT_PER_PAIR", 1e-7)
    some = variants(energies_of(simulation))["implicit solvent"]
    sample = np.flatnonzero(np.isfinite(some))
    assert 10 < len(sample) < 100 and np.ptp(np.diff(sample)) <= 1 and sample[-1] > 450
    np.testing.assert_array_equal(some[sample], every[sample])


def test_the_topology_may_be_a_mere_label(simulation):
    in_memory = dataclasses.replace(simulation, topology="the Universe")
    np.testing.assert_array_equal(
        energies_of(in_memory, WANTED).values, energies_of(simulation, WANTED).values
    )


def test_energies_survive_storage(simulation, tmp_path):
    for energies in (energies_of(simulation, WANTED), Energies(np.arange(2), np.ones(2), "given")):
        storage.save(tmp_path / "e.npz", energies)
        np.testing.assert_equal(vars(storage.load(tmp_path / "e.npz", Energies)), vars(energies))
