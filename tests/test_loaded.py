"""Universes, mdtraj Trajectories and arrays give what their files give."""

import shutil

import MDAnalysis
import mdtraj
import numpy as np
import pytest
from MDAnalysis.lib.distances import apply_PBC
from MDAnalysis.transformations import translate

from smapflow import InputError
from smapflow.trajectory.prepare import prepare_arrays
from systems import PDB, centred, example_frames, prepared, write_frames

FRAMES = example_frames(12)
BOX = [36, 36, 36, 60, 60, 90]


@pytest.fixture
def files(tmp_path):
    """Two runs of a protein that is split across its box."""
    wrapped = np.array([apply_PBC(frame, BOX) for frame in FRAMES - FRAMES.mean(axis=(0, 1))])
    return [
        str(write_frames(tmp_path / f"{name}.xtc", frames, box=BOX))
        for name, frames in (("a", wrapped[:7]), ("b", wrapped[7:]))
    ]


def assert_same(found, expected):
    np.testing.assert_allclose(found[1], expected[1], atol=1e-4)
    for record in ("protein", "frames"):
        for name, values in vars(getattr(expected[0], record)).items():
            if name != "positions":
                np.testing.assert_array_equal(vars(getattr(found[0], record))[name], values, name)


def merged(path):
    """A Universe in memory that knows of no file."""
    universe = MDAnalysis.Universe(PDB, path, in_memory=True)
    return MDAnalysis.Merge(universe.atoms).load_new(
        universe.trajectory.coordinate_array, dimensions=universe.dimensions, dt=10
    )


@pytest.mark.parametrize(
    "load",
    [
        lambda path: MDAnalysis.Universe(PDB, path),
        lambda path: MDAnalysis.Universe(PDB, path, in_memory=True),
        lambda path: MDAnalysis.Universe(PDB, path).select_atoms("protein"),
        lambda path: mdtraj.load(path, top=PDB),
        merged,
    ],
    ids=["on files", "in memory", "atom group", "mdtraj", "without files"],
)
def test_a_loaded_simulation_equals_its_files(tmp_path, files, load):
    window = {"start": "10 ps", "stride": 2}
    expected = prepared(tmp_path, PDB, files[0], **window)
    assert_same(prepared(tmp_path, load(files[0]), **window), expected)


def test_the_files_of_a_chain_are_runs(tmp_path, files):
    found = prepared(tmp_path, MDAnalysis.Universe(PDB, files))
    assert_same(found, prepared(tmp_path, PDB, *files))
    assert found[0].files_read == [str(PDB), *files]


def test_a_continuous_chain_is_one_run(tmp_path):
    parts = [
        str(write_frames(tmp_path / f"{first}.xtc", FRAMES[first:last], 10 * np.r_[first:last]))
        for first, last in ((0, 7), (5, 12))
    ]
    result, _ = prepared(tmp_path, MDAnalysis.Universe(PDB, parts, continuous=True))
    assert not result.frames.runs.any()
    np.testing.assert_array_equal(result.frames.times, 10 * np.arange(12))


@pytest.mark.parametrize("in_memory", [False, True])
def test_the_universe_is_left_as_it_was_even_after_a_refusal(tmp_path, files, in_memory):
    universe = MDAnalysis.Universe(PDB, files, in_memory=in_memory)
    universe.trajectory[8]
    universe.atoms.translate([1, 2, 3])
    positions = universe.atoms.positions
    prepared(tmp_path, universe)
    with pytest.raises(InputError, match="leave none"):
        prepared(tmp_path, universe, start=100)
    assert universe.trajectory.frame == 8
    np.testing.assert_array_equal(universe.atoms.positions, positions)


def test_transformations_and_selections_apply(tmp_path):
    path = write_frames(tmp_path / "run.trr", FRAMES)
    universe = MDAnalysis.Universe(PDB, path, transformations=[translate([5, 0, 0])])
    group = universe.select_atoms("resid 2-6 and not element H")
    _, coordinates = prepared(tmp_path, group)
    np.testing.assert_allclose(coordinates - FRAMES[:, group.indices] - [5, 0, 0], 0, atol=1e-4)


def test_frame_numbers_in_memory_are_no_times(tmp_path):
    topology = mdtraj.load(PDB).topology
    for loaded in (
        MDAnalysis.Universe(PDB, FRAMES),
        mdtraj.Trajectory(FRAMES / 10, topology),
        mdtraj.Trajectory(FRAMES / 10, topology)[3::2],
    ):
        assert np.isnan(prepared(tmp_path, loaded)[0].frames.times).all()


def test_loaded_frames_that_do_not_fit_are_refused(tmp_path):
    topology = mdtraj.load(PDB).topology
    split = np.array([apply_PBC(frame, [30, 30, 30, 90, 90, 90]) for frame in centred(FRAMES)])
    for frames in (np.roll(FRAMES, 1, axis=1), split):
        for loaded in (MDAnalysis.Universe(PDB, frames), mdtraj.Trajectory(frames / 10, topology)):
            with pytest.raises(InputError, match=r"not in the order|no box to join"):
                prepared(tmp_path, loaded)


def test_what_is_no_simulation_is_refused(tmp_path, files):
    for topology, runs, message in [
        (MDAnalysis.Universe(PDB), files, "brings its own frames"),
        (MDAnalysis.Universe(files[0]), [], "has no atom names"),
        (MDAnalysis.Universe.empty(3), [], "has no coordinates"),
        (FRAMES, [], "ndarray cannot be the topology"),
        (PDB, [], "without trajectories"),
    ]:
        with pytest.raises(InputError, match=message):
            prepared(tmp_path, topology, *runs)


def test_a_solvated_universe_equals_its_files(tmp_path, reference):
    paths = [
        shutil.copy(reference / "complex" / name, tmp_path) for name in ("com.tpr", "com_traj.xtc")
    ]
    found, expected = prepared(tmp_path, MDAnalysis.Universe(*paths)), prepared(tmp_path, *paths)
    assert_same(found, expected)
    assert found[0].bound == expected[0].bound != []


def test_arrays_equal_an_xyz_file(tmp_path):
    frames = FRAMES[:, :40].round(3)
    parts = [
        write_frames(tmp_path / f"{n}.xyz", each) for n, each in enumerate(np.split(frames, [7]))
    ]
    expected = prepared(tmp_path, parts[0], *parts)
    paths = tmp_path / "a.npy", tmp_path / "b.npy"
    result = prepare_arrays(frames.astype(float), ["z"] * 7 + ["a"] * 5, *paths)
    assert_same((result, np.load(paths[0])), expected)
    assert np.load(paths[1]).shape == (12, 0, 3)


@pytest.mark.parametrize(
    ("coordinates", "runs", "message"),
    [
        (FRAMES[0], None, r"shape \(138, 3\)"),
        (FRAMES.transpose(0, 2, 1), None, "shape"),
        (FRAMES[:0], None, "shape"),
        ([FRAMES[0], FRAMES[1, :5]], None, "not an array of numbers"),
        (np.where(np.arange(12)[:, None, None] == 4, np.nan, FRAMES), None, "first in frame 4"),
        (FRAMES, [0] * 11, "there are 12 frames"),
        (FRAMES, [0] * 11 + [np.nan], "NaN"),
        (FRAMES, [0] * 4 + [1] * 4 + [0] * 4, "returns to run 0 at frame 8"),
    ],
)
def test_bad_arrays_are_refused(tmp_path, coordinates, runs, message):
    with pytest.raises(InputError, match=message):
        prepare_arrays(coordinates, runs, tmp_path / "a.npy", tmp_path / "b.npy")
