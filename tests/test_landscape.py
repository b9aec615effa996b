"""Pairs of frames, features and TICA."""

import dataclasses

import numpy as np
import pytest

from oracle import tumbled
from smapflow import InputError
from smapflow.evidence.split import Split
from smapflow.frames import Frames
from smapflow.landscape.features import named_features, torsions
from smapflow.landscape.lag import LagScan, held_out_frames, plan_pairs
from smapflow.landscape.pairs import Timeline
from smapflow.landscape.scores import confirmed_dimensions, held_out_vamp2, scored
from smapflow.landscape.skeleton import CENTRE, NEXT, PREVIOUS, quartets, skeleton_of
from smapflow.landscape.tica import fit_tica, slow_coordinates, slow_modes
from systems import EXAMPLE, PDB, prepared
from wells import consecutive_pairs, exact_timescales, harmonic, hopping


def frames_at(*times_per_run):
    runs = np.repeat(np.arange(len(times_per_run)), [len(times) for times in times_per_run])
    times = np.concatenate(times_per_run).astype(float)
    return Frames(runs, times, times, *[np.zeros(len(runs), int)] * 5)


def planned(chignolin, lag, runs=None):
    atoms, frames, coordinates = chignolin
    return plan_pairs(
        coordinates, atoms, frames, held_out_frames(coordinates, frames, 0.3, runs), lag
    )[0]


@pytest.fixture(scope="module")
def three_wells():
    """A Markov chain seen through noise."""
    rng = np.random.default_rng(0)
    return np.eye(3)[hopping(3, 60_000, rng)] + rng.normal(0, 0.01, (60_000, 3))


def test_pairs_never_span_runs_gaps_or_sides():
    timeline = Timeline.of(frames_at([0, 10, 20, 30, 50, 60, 70], [80, 90, 100, 110, 120], [0]))
    pairs = timeline.pairs(timeline.lag("0.02 ns")).divided(
        Split(np.arange(10), np.arange(10, 13), "")
    )
    assert (pairs.fitted.tolist(), pairs.held_out.tolist()) == ([0, 1, 4, 7], [])
    assert pairs.successors[pairs.undivided().fitted].tolist() == [2, 3, 6, 9, 10, 11]
    assert (pairs.doubled().starts.tolist(), pairs.doubled().lag) == ([7], 40)


def test_the_lag_is_a_time_whatever_the_stride(tmp_path):
    for stride in 1, 5:
        result, coordinates = prepared(tmp_path, PDB, EXAMPLE / "run1.xtc", stride=stride)
        atoms = result.protein.subset(result.protein.is_heavy)
        pairs, times = planned((atoms, result.frames, coordinates), "40 ps"), result.frames.times
        np.testing.assert_allclose(
            times[pairs.successors[pairs.fitted]] - times[pairs.fitted], 40, rtol=1e-4
        )


@pytest.mark.parametrize(
    ("lag", "runs", "message"),
    [
        ("1 ps", None, "4 ps apart"),
        ("6 ps", None, "Give a multiple"),
        ("5 ns", None, "too short"),
        (1, [5], "of 4 runs"),
    ],
)
def test_impossible_lags_and_runs_are_refused(chignolin, lag, runs, message):
    with pytest.raises(InputError, match=message):
        planned(chignolin, lag, runs)


def test_without_time_stamps_the_lag_counts_frames(chignolin):
    atoms, frames, coordinates = chignolin
    clockless = atoms, dataclasses.replace(frames, times=np.full(len(frames), np.nan)), coordinates
    pairs, timed = planned(clockless, None), planned(chignolin, None)
    assert (pairs.unit, pairs.lag) == ("frames", pytest.approx(timed.lag / 4))  # 4 ps apart
    with pytest.raises(InputError, match="Set `timestep`"):
        planned(clockless, "1 ns")


@pytest.mark.parametrize(
    ("slowest", "lag"),
    [
        ([40, 70, 95, 100, 102], 4),
        ([100, 100, 100, 100, 100], 1),
        ([20, 38, 65, 85, 150], 4),  # never level
        ([0.3, 0.5, 1.2, 2.0, 2.1], 1),  # noise
    ],
)
def test_the_lag_follows_the_slowest_process_alone(slowest, lag):
    lags = 2.0 ** np.arange(5)
    assert LagScan(lags, np.column_stack([slowest, lags / 4])).suggestion() == lag


def test_torsions_equal_mdtrajs(chignolin):
    import mdtraj

    atoms, _, coordinates = chignolin
    trajectory = mdtraj.load(EXAMPLE / "run1.xtc", top=PDB)
    angles = np.hstack(
        [getattr(mdtraj, f"compute_{name}")(trajectory)[1] for name in ("phi", "psi", "chi1")]
    )
    found = [each for each in skeleton_of(atoms).torsions if not each.name.startswith("χ2")]
    np.testing.assert_allclose(
        torsions(quartets(found))(coordinates[:500]),
        np.hstack([np.cos(angles), np.sin(angles)]),
        atol=1e-4,
    )


def test_no_feature_sees_the_pose(chignolin):
    atoms, _, coordinates = chignolin
    turned = tumbled(coordinates[:9], np.random.default_rng(0))
    for features in named_features(atoms).values():
        np.testing.assert_allclose(features(turned), features(coordinates[:9]), atol=1e-4)


def test_internal_coordinates_do_not_see_equivalent_atoms_trade_places(chignolin):
    atoms, _, coordinates = chignolin
    swapped = coordinates[:9].copy()
    for residue, twins in ("TYR", ["CD1", "CD2"]), ("TYR", ["CE1", "CE2"]), ("ASP", ["OD1", "OD2"]):
        both = np.flatnonzero((atoms.residue_names == residue) & np.isin(atoms.names, twins))
        swapped[:, both] = swapped[:, both[::-1]]
    features = named_features(atoms)
    np.testing.assert_array_equal(
        features["internal"](swapped), features["internal"](coordinates[:9])
    )
    assert not np.allclose(features["heavy"](swapped), features["heavy"](coordinates[:9]), atol=0.1)


def test_caps_and_chain_ends_have_the_right_neighbours(chignolin):
    atoms = chignolin[0]
    # Residues 1 and 10 are cut down to caps, and residue 5 is removed to make two chains.
    number, name = atoms.residue_numbers, atoms.names
    cut = atoms.subset(
        ~((number == 5) | ((number == 1) & (name == "N")) | ((number == 10) & (name != "N")))
    )
    skeleton = skeleton_of(cut)
    assert cut.residue_numbers[skeleton.nodes[1:-1, [PREVIOUS, CENTRE, NEXT]]].tolist() == [
        [1, 2, 3], [2, 3, 4], [3, 4, 4], [6, 6, 7], [6, 7, 8], [7, 8, 9], [8, 9, 9],
    ]  # fmt: skip
    names = {each.name for each in skeleton.torsions}
    assert {"φ of A:TYR2", "ψ of A:TRP9"} <= names and not {"ψ of A:PRO4", "φ of A:THR6"} & names


def test_tica_and_vamp2_recover_a_markov_chain_despite_useless_features(three_wells):
    features = np.column_stack([three_wells, np.ones(len(three_wells)), three_wells[:, 0] * 2])
    pairs = consecutive_pairs(len(features), 5)
    model = scored(slow_modes(features, pairs, 2), pairs, 2)
    np.testing.assert_allclose(model.timescales, exact_timescales(3), rtol=0.15)
    assert model.vamp2 == pytest.approx(1 + np.exp(-10 / exact_timescales(3)).sum(), abs=0.05)
    assert model.confirmed == 2
    with pytest.raises(InputError, match="does not move"):
        fit_tica(np.ones_like(features), pairs, 2)


def test_tica_and_vamp2_equal_deeptimes(three_wells):
    from deeptime.decomposition import TICA, VAMP

    pairs, (fitted, held_out) = consecutive_pairs(len(three_wells), 5), np.split(three_wells, 2)
    expected = VAMP(lagtime=5, epsilon=1e-10).fit_fetch(held_out).score(2)
    assert held_out_vamp2(three_wells, pairs) == pytest.approx(expected, rel=1e-6)
    ours, theirs = fit_tica(three_wells, pairs, 2), TICA(lagtime=5, dim=2).fit_fetch(fitted)
    np.testing.assert_allclose(ours.eigenvalues, theirs.singular_values[:2], rtol=1e-6)
    np.testing.assert_allclose(abs(ours(held_out)), abs(theirs.transform(held_out)), atol=1e-4)


def test_more_features_than_frames_give_the_real_motion_and_no_other():
    rng, pairs = np.random.default_rng(0), consecutive_pairs(1200, 1)
    noise, motion = rng.normal(size=(1200, 1500)), harmonic(1200, 20, rng)
    assert fit_tica(noise, pairs, 4).eigenvalues[0] < 0.3
    assert confirmed_dimensions(slow_modes(noise, pairs, 4), pairs) == 0
    slow = slow_modes(noise + 0.3 * motion[:, None] * rng.normal(size=1500), pairs, 4)
    assert abs(np.corrcoef(slow[600:, 0], motion[600:])[0, 1]) > 0.95


def test_held_out_frames_do_not_reach_the_lag_or_tica(chignolin):
    atoms, frames, coordinates = chignolin
    spoiled, split = coordinates.copy(), held_out_frames(coordinates, frames, 0, [4])
    spoiled[1500:] = spoiled[:500]
    (pairs, scan), (_, other) = (
        plan_pairs(each, atoms, frames, split) for each in (coordinates, spoiled)
    )
    np.testing.assert_array_equal(scan.timescales, other.timescales)
    slow, same = (slow_coordinates(each, atoms, pairs)[:1500] for each in (coordinates, spoiled))
    np.testing.assert_array_equal(slow, same)
