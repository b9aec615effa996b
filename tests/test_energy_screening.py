"""Frames that are no sample of the equilibrium are left out, and ordinary ones never."""

import re

import numpy as np
import pytest
from scipy.signal import lfilter

from smapflow import InputError
from smapflow.frames import Frames
from smapflow.trajectory.energies import frame_energies, given_energies
from smapflow.trajectory.screening import screen
from systems import (
    EXAMPLE,
    PDB,
    energies_of,
    energy_settings,
    example_frames,
    simulated,
    write_frames,
)

ALL = np.arange(2000)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    simulation = simulated(tmp_path_factory.mktemp("runs"), PDB, *sorted(EXAMPLE.glob("*.xtc")))
    return simulation, energies_of(simulation).values


def left_out(values):
    """Of one run, with a frame every picosecond."""
    numbers, zeros, count = (
        np.arange(len(values)),
        np.zeros(len(values), int),
        np.array([len(values)]),
    )
    frames = Frames(zeros, 1.0 * numbers, 1.0 * numbers, zeros, numbers, numbers, count, count)
    return list(np.flatnonzero(~screen([values], numbers, frames, "of a test").kept))


def test_the_example_keeps_every_frame(example):
    simulation, values = example
    assert len(values) == 2000
    for stride in (2, 7, 20):
        assert not energies_of(simulation, ALL[::stride]).notes


@pytest.mark.parametrize(
    "faults",
    [
        {700: 1e5},
        {1999: 1500},
        {0: 1e12, 600: 1e4, 601: 3e4, 602: 1e5},
        {1000: -900},
        {0: -900, 1500: -900},
    ],
    ids=["clash", "mild clash", "several clashes", "minimised", "two minimised"],
)
def test_faulty_frames_are_left_out_and_named(example, faults):
    simulation, values = example
    spoilt = values.copy()
    spoilt[list(faults)] += list(faults.values())
    energies = given_energies(spoilt, simulation, ALL)
    np.testing.assert_array_equal(energies.frames, np.delete(ALL, list(faults)))
    np.testing.assert_array_equal(energies.values, np.delete(values, list(faults)))
    run, number = divmod(min(faults), 500)
    assert f"frame {number} of run {run + 1}" in energies.notes[1]


def minimised(positions):
    import openmm
    from openmm import app

    system = app.ForceField("amber99sb.xml", "amber99_obc.xml").createSystem(
        app.PDBFile(str(PDB)).topology
    )
    context = openmm.Context(
        system, openmm.VerletIntegrator(1), openmm.Platform.getPlatformByName("Reference")
    )
    context.setPositions(positions / 10)
    openmm.LocalEnergyMinimizer.minimize(context, maxIterations=50)
    return context.getState(positions=True).getPositions(asNumpy=True)._value * 10


def test_recomputed_energies_lose_a_real_clash_and_a_real_minimum(tmp_path):
    first, second = example_frames(100, run=2), example_frames(100, run=3)
    second[0] = minimised(second[0])
    simulation = simulated(
        tmp_path,
        PDB,
        write_frames(tmp_path / "1.xtc", first),
        write_frames(tmp_path / "2.xtc", second),
    )
    simulation.heavy[30, 70], simulation.heavy[40, 70] = simulation.heavy[[30, 40], 5] + [
        [0],
        [0.9],
    ]
    energies = energies_of(simulation)
    np.testing.assert_array_equal(energies.frames, np.delete(np.arange(200), [30, 40, 100]))
    assert "minimised structure: frame 0 of run 2" in energies.notes[1]
    assert energies.variants.shape == (4, 197) and np.isfinite(energies.variants).all()


def test_a_run_full_of_clashes_stops(example):
    simulation, values = example
    with pytest.raises(InputError, match=r"450 of 2000 .* frame 50, 51, \.\.\., 499 of run 4"):
        given_energies(values + 1e6 * (ALL >= 1550), simulation, ALL)


@pytest.mark.parametrize("height", [2500, -2500])
@pytest.mark.parametrize("frames", [5, 40])
def test_the_settling_of_a_run_is_left_out(example, height, frames):
    simulation, values = example
    drift = np.zeros(2000)
    drift[500:1000] = height * np.exp(-np.arange(500) / frames)
    energies = given_energies(values + drift, simulation, ALL)
    assert set(ALL) - set(energies.frames) < set(range(500, 500 + 6 * frames))
    assert np.abs(drift[energies.frames]).max() < values.std()
    assert "before the energy had settled" in energies.notes[-1]


def test_a_drift_through_the_run_stops_with_a_start_that_works(example):
    values = example[1][500:1000] - 2.0 * np.arange(500)
    with pytest.raises(InputError, match="not equilibrated") as refusal:
        left_out(values)
    start = int(re.search(r"`start: (\d+) ps`", str(refusal.value))[1])
    assert start < 480 and not left_out(values[start:])


def slow(rng, count):
    memory = np.exp(-10 / count)
    return lfilter([1], [1, -memory], rng.normal(size=2 * count))[count:]


def folding(rng, count):
    return 6.0 * (np.cumsum(rng.random(count) < 2 / count) % 2) + rng.normal(size=count)


@pytest.mark.parametrize("count", [30, 200, 2000])
@pytest.mark.parametrize("series", [slow, folding, lambda rng, count: rng.gamma(30, size=count)])
def test_stationary_series_are_left_alone_but_not_with_a_clash(series, count):
    rng = np.random.default_rng(0)
    trials = [series(rng, count) for _ in range(30)]
    assert sum(bool(left_out(values)) for values in trials) <= 1
    assert all(9 in left_out(values + 1e5 * (np.arange(count) == 9)) for values in trials)


def test_published_energies_are_left_alone(reference):
    for path in ("tamapin/energies_100frames.txt", "trpcage_solvated/protein_energies.txt"):
        assert not left_out(np.loadtxt(reference / path))


@pytest.mark.parametrize("level", [0.0, -1503.25])
def test_constant_energies_are_refused(example, level):
    with pytest.raises(InputError, match="the same in every frame"):
        given_energies(level * (1 + 1e-7 * (ALL % 2)), example[0], ALL)


def test_only_uniform_probabilities_are_refused(example, tmp_path):
    def read(weights):
        np.savetxt(tmp_path / "p.txt", weights)
        return frame_energies(energy_settings(), [[str(tmp_path / "p.txt")]], example[0], ALL, 1)

    with pytest.raises(InputError, match=r"p\.txt are the same in every frame"):
        read(np.full(2000, 1 / 2000))
    assert len(read(1e-9 + (ALL == 7)).frames) == 2000


@pytest.mark.parametrize("step", [0.05, 0.1, 0.2])
def test_coarse_coordinates_give_no_energy(tmp_path, step):
    frames = example_frames(20)
    fine = write_frames(tmp_path / "fine.xtc", frames)
    coarse = write_frames(tmp_path / "coarse.trr", np.round(frames / step) * step + 0.123)
    with pytest.raises(InputError, match=f"run 2 .* rounded to {step} Å"):
        energies_of(simulated(tmp_path, PDB, fine, coarse))


def test_the_advised_start_serves_the_run_that_drifts_longest(example, tmp_path):
    simulation, values = example
    ramp = np.linspace(1, 0, 500)
    drifting = values + np.concatenate(
        [0 * ramp, 2000 * np.maximum(ramp - 0.3, 0), 2000 * ramp, 0 * ramp]
    )
    with pytest.raises(InputError, match="most of run 3") as refusal:
        given_energies(drifting, simulation, ALL)
    start = re.search(r"`start: (.*)`", str(refusal.value))[1]
    ends = simulated(tmp_path, PDB, *sorted(EXAMPLE.glob("*.xtc")), start=start)
    rest = drifting[500 * ends.frames.runs + ends.frames.numbers_joined]
    assert len(given_energies(rest, ends, np.arange(len(rest))).frames) == len(rest)
    assert rest.std() < 1.5 * values.std()
