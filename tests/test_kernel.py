import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from scipy.stats import entropy

import oracle
from oracle import flexible_chain, folded_chain, tumbled
from smapflow import InputError, MappingEntropy
from smapflow.entropy.kernel.matrix import RmsdMatrix
from smapflow.entropy.kernel.rmsd import PairwiseRmsd
from smapflow.entropy.kernel.running_sums import RunningRmsd


def two_states(frames, atoms, rng):
    """Tight basins far apart, where float32 displacements from the mean are not enough."""
    return np.concatenate([folded_chain(frames // 2, atoms, rng, noise=0.01) for _ in range(2)])


def mirrored(frames, atoms, rng):
    return folded_chain(frames, atoms, rng) * rng.choice([-1, 1], (frames, 1, 1))


def collinear(frames, atoms, rng):
    return tumbled(np.cumsum(rng.uniform(1, 2, (frames, atoms, 1)), axis=1) * [1, 0, 0], rng)


def nearly_collinear(frames, atoms, rng):
    return collinear(frames, atoms, rng) + rng.normal(0, 0.01, (frames, atoms, 3))


def planar(frames, atoms, rng):
    return tumbled(flexible_chain(frames, atoms, rng) * [1, 1, 0], rng)


def half_turned(frames, atoms, rng):
    still = flexible_chain(1, atoms, rng) + rng.normal(0, 1e-3, (frames, atoms, 3))
    still[::2] *= [-1, -1, 1]
    return still


def repeated(frames, atoms, rng):
    return folded_chain(frames, atoms, rng)[rng.integers(frames // 2, size=frames)]


def far_away(frames, atoms, rng):
    return folded_chain(frames, atoms, rng) + 1e5


def far_away_in_float32(frames, atoms, rng):
    return (folded_chain(frames, atoms, rng) + 5e3).astype(np.float32)


KINDS = [
    folded_chain, flexible_chain, two_states, mirrored, collinear, nearly_collinear, planar,
    half_turned, repeated, far_away, far_away_in_float32,
]  # fmt: skip


def as_checked(coordinates):
    return MappingEntropy(coordinates, np.zeros(len(coordinates)), 300).coordinates


def running_rmsd(coordinates, sites, keep=True, threads=1):
    frames, atoms = coordinates.shape[:2]
    matrix = RmsdMatrix(frames, threads)
    rmsd = RunningRmsd(as_checked(coordinates), matrix, np.arange(atoms), sites, keep)
    return lambda current, proposed: rmsd(current, proposed)[:frames, :frames]


def assert_rmsds_equal_the_svd(coordinates, rmsd=None):
    frames, sites = coordinates.shape[:2]
    if rmsd is None:
        rmsd = PairwiseRmsd(as_checked(coordinates), RmsdMatrix(frames, 1))(np.arange(sites))
    pairs = ~np.eye(frames, dtype=bool)
    expected = oracle.rmsd_matrix(coordinates)
    np.testing.assert_allclose(rmsd[:frames, :frames][pairs], expected[pairs], rtol=2e-5, atol=1e-5)


@pytest.mark.parametrize("sites", [2, 3, 4, 9, 60])
@pytest.mark.parametrize("kind", KINDS)
def test_every_rmsd_equals_the_svd(kind, sites):
    assert_rmsds_equal_the_svd(kind(110, sites, np.random.default_rng(sites)))


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@given(st.integers(2, 9), st.sampled_from([0, 1e-8, 1e-6]), st.integers(0, 2**32))
def test_rigid_rods_are_superposed(precision, sites, noise, seed):
    """Their perfect fit is a double root, where the root finder starts."""
    rng = np.random.default_rng(seed)
    rods = collinear(1, sites, rng) + rng.normal(0, noise, (70, sites, 3))
    assert_rmsds_equal_the_svd(tumbled(rods, rng).astype(precision))


def test_frames_shrunk_to_a_point_keep_their_small_distances():
    for seed in range(40):
        rng = np.random.default_rng([seed, 3])
        assert_rmsds_equal_the_svd(
            flexible_chain(70, 3, rng) * rng.choice([0, 1e-4, 1], (70, 1, 1))
        )


@pytest.mark.parametrize("kind", KINDS)
def test_smap_equals_the_oracle_from_three_sites_to_all(kind):
    rng = np.random.default_rng(1)
    coordinates, energies = kind(120, 40, rng), rng.normal(-500, 80, 120)
    smap = MappingEntropy(coordinates, energies, 310, [4, 11, 20])
    for sites in [3, 3, 4, 5, 8, 13, 20, 30, 40]:
        atoms = rng.choice(40, sites, replace=False)
        expected = oracle.smap(coordinates[:, atoms], energies, 310, [4, 11, 20])
        assert smap(atoms) == pytest.approx(expected, rel=1e-6)


@given(st.integers(2, 70), st.integers(3, 12), st.integers(0, 2**32), st.data())
def test_smap_equals_the_oracle_at_any_size(frames, sites, seed, data):
    rng = np.random.default_rng(seed)
    clusters = [data.draw(st.integers(1, frames - 1))]
    coordinates, energies = flexible_chain(frames, sites, rng), rng.normal(0, 50, frames)
    expected = oracle.smap(coordinates, energies, 300, clusters)
    assert MappingEntropy(coordinates, energies, 300, clusters)(range(sites)) == pytest.approx(
        expected
    )


@given(st.integers(0, 2**32))
def test_smap_ignores_pose_frame_order_and_energy_offset(seed):
    rng = np.random.default_rng(seed)
    coordinates, energies = folded_chain(50, 8, rng), rng.normal(0, 50, 50)
    order = rng.permutation(50)
    moved = MappingEntropy(tumbled(coordinates, rng)[order], energies[order] - 1e7, 300)
    assert moved(rng.permutation(8)) == pytest.approx(
        MappingEntropy(coordinates, energies, 300)(range(8))
    )


@pytest.mark.parametrize("coordinates", [np.zeros((40, 5, 3)), np.tile(np.eye(3), (40, 1, 1))])
def test_identical_frames_still_give_the_clusters_asked_for(coordinates):
    labels = MappingEntropy(coordinates, np.arange(40), 300, clusters=[1, 7, 40]).partitions(
        [0, 1, 2]
    )
    assert [len(set(label)) for label in labels] == [1, 7, 40]


def test_threads_change_no_bit():
    rng = np.random.default_rng(2)
    coordinates, energies = two_states(700, 30, rng), rng.normal(size=700)
    values = {MappingEntropy(coordinates, energies, 300, threads=n)(range(30)) for n in (1, 2, 3)}
    assert len(values) == 1


def test_memory_is_one_float32_matrix():
    rng = np.random.default_rng(3)
    coordinates = folded_chain(3000, 20, rng)
    MappingEntropy(coordinates[:40], np.zeros(40), 300)(range(20))
    tracemalloc.start()
    MappingEntropy(coordinates, np.zeros(3000), 300)(range(20))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 4 * 3000**2 < peak < 5 * 3000**2


def test_a_cpu_without_wide_vectors_gives_the_same_values():
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "three_sites_to_all or rods"]
    generic = {**os.environ, "NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    result = subprocess.run(command, env=generic, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("kind", KINDS)
def test_every_rmsd_along_a_walk_equals_the_svd(kind):
    """The walk slides from one end of the chain to the other, far from the poses' centre."""
    coordinates = kind(70, 150, np.random.default_rng(7))
    rmsd, current = running_rmsd(coordinates, 50), np.arange(50)
    for swaps in 1, 1, 7, 41, 50:
        assert_rmsds_equal_the_svd(coordinates[:, current + swaps], rmsd(current, current + swaps))
        current = current + swaps


def test_no_rounding_builds_up_over_100_000_swaps():
    rng = np.random.default_rng(8)
    coordinates, energies = folded_chain(40, 150, rng), rng.normal(0, 50, 40)
    smap, order = MappingEntropy(coordinates, energies, 300), rng.permutation(150)
    walked, after_swap = running_rmsd(coordinates, 60), smap.for_swaps(np.arange(150), 60)
    for _ in range(2000):  # every move is accepted, and so written into the sums
        order = np.concatenate([rng.permutation(order[:60]), rng.permutation(order[60:])])
        current, order = order[:60], np.roll(order, -50)
        rmsd, value = walked(current, order[:60]), after_swap(current, order[:60])
    np.testing.assert_array_equal(rmsd, running_rmsd(coordinates, 60)(order[1:61], order[:60]))
    assert value == pytest.approx(smap(order[:60]), rel=1e-6)


@pytest.mark.parametrize("other", [{"keep": False}, {"threads": 3}])
def test_neither_memory_nor_threads_change_a_bit_of_a_walk(other):
    rng = np.random.default_rng(9)
    coordinates = two_states(330, 80, rng)
    usual, changed = running_rmsd(coordinates, 60), running_rmsd(coordinates, 60, **other)
    for first in 0, 1, 1, 9:
        current = np.arange(first, first + 60)
        np.testing.assert_array_equal(usual(current, current + 1), changed(current, current + 1))


def test_sums_that_fill_their_whole_range_stay_exact():
    """Every atom lies about as far out as the farthest, and along one axis."""
    rng = np.random.default_rng(10)
    ends = np.where(np.arange(200) % 2, 30, -30)[:, None] * [1, 0, 0]
    coordinates = ends + rng.normal(0, 0.01, (20, 200, 3))
    walked = running_rmsd(coordinates, 60)
    for _ in range(20):
        order = rng.permutation(200)
        move = order[:60], order[60:120]
        np.testing.assert_array_equal(walked(*move), running_rmsd(coordinates, 60)(*move))


def test_the_widest_vectors_give_the_same_values(tmp_path):
    """Narrow CPUs split each vector, so any machine can run the code of AVX-512."""
    script = (
        "import sys, pytest; from smapflow.entropy.kernel import simd; simd.LANES = 32;"
        " from smapflow.entropy.kernel import matrix; assert matrix.LANES == 32;"
        f" sys.exit(pytest.main(['-q', {__file__!r}, '-k', 'walk_equals_the_svd and two_states']))"
    )
    apart = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    result = subprocess.run(
        [sys.executable, "-c", script], env=apart, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout


def test_too_many_frames_are_refused_with_a_count_that_fits():
    endless = np.broadcast_to(np.eye(3), (5_000_000, 3, 3))
    with pytest.raises(InputError, match=r"5,000,000 frames needs .* Use at most [\d,]+ frames"):
        MappingEntropy(endless, np.zeros(len(endless)), 300)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"energies": np.zeros(29)}, "one per frame"),
        ({"energies": [np.nan] * 30}, "not finite"),
        ({"energies": np.where(np.eye(30, 2, -7), np.inf, 0)}, "not finite at frame 7"),
        ({"coordinates": np.full((30, 5, 3), np.nan)}, "Frame 0"),
        ({"coordinates": np.zeros((30, 15))}, "shape"),
        ({"clusters": [31]}, "from 1 to the 30 frames"),
        ({"clusters": []}, "whole numbers"),
        ({"clusters": [3], "cut_distance": 1.0}, "either"),
        ({"temperature": 0}, "in K"),
        ({"probabilities": np.ones(30)}, "either"),
        ({"energies": None, "probabilities": -np.ones(30)}, "negative"),
    ],
)
def test_bad_arguments_are_named(changes, message):
    with pytest.raises(InputError, match=message):
        MappingEntropy(
            **{
                "coordinates": np.zeros((30, 5, 3)),
                "energies": np.zeros(30),
                "temperature": 300,
                **changes,
            }
        )


@pytest.mark.parametrize(
    ("atoms", "message"),
    [
        ([0, 5], "no atom 5"),
        ([-1, 2], "no atom -1"),
        ([1, 1], "twice"),
        ([], "non-empty"),
        ([0.5], "whole"),
    ],
)
def test_bad_mappings_are_named(atoms, message):
    with pytest.raises(InputError, match=message):
        MappingEntropy(np.zeros((30, 5, 3)), np.zeros(30), 300)(atoms)


@pytest.mark.parametrize("cuts", [{"clusters": [5]}, {"cut_distance": 1.1}])
def test_the_kullback_leibler_form_and_the_distance_cut(cuts):
    rng = np.random.default_rng(5)
    coordinates, weights = oracle.folded_chain(80, 9, rng), rng.exponential(size=80)
    tree = linkage(squareform(oracle.rmsd_matrix(coordinates)), "average")
    labels = fcluster(tree, *((5, "maxclust") if "clusters" in cuts else (1.1, "distance")))
    assert 3 < labels.max() < 40
    smeared = [weights[labels == label].mean() for label in labels]
    divergence = MappingEntropy(coordinates, probabilities=weights, **cuts)(range(9))
    assert divergence == pytest.approx(entropy(weights, smeared))
    assert MappingEntropy(coordinates, weights, 300, **cuts)(range(9)) == pytest.approx(
        oracle.smap_of_tree(tree, weights, 300, [labels.max()])
    )


def test_a_given_loss_gets_the_components_of_the_energy():
    rng = np.random.default_rng(6)
    coordinates, components = folded_chain(40, 6, rng), rng.normal(size=(3, 40)).T
    plain = MappingEntropy(coordinates, components[:, 1], 300)
    second = MappingEntropy(
        coordinates, components, loss=lambda labels, values: plain.loss(labels, values[:, 1].copy())
    )
    assert second.values.flags.c_contiguous
    assert second(range(6)) == plain(range(6))
