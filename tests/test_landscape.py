import dataclasses

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from oracle import tumbled
from smapflow import Encoder, InputError
from smapflow.frames import Frames
from smapflow.landscape.backbone import CA, NEXT_CA, PREVIOUS_CA, backbone_atoms
from smapflow.landscape.features import named_features
from smapflow.landscape.fitting import fit_encoder
from smapflow.landscape.lag import plan_pairs
from smapflow.landscape.objectives import vamp2
from smapflow.landscape.pairs import NONE, Pairs, Timeline
from smapflow.landscape.states import find_states
from smapflow.landscape.tables import cosine_correlation
from smapflow.landscape.tica import held_out_vamp2, slow_coordinates
from smapflow.landscape.vector_network import Gate, residue_graphs
from smapflow.learning.devices import choose_device
from smapflow.learning.training import Fitting
from smapflow.settings import LandscapeSettings
from systems import EXAMPLE, PDB, prepared


def frames_at(*times_per_run):
    runs = np.repeat(np.arange(len(times_per_run)), [len(times) for times in times_per_run])
    times = np.concatenate(times_per_run).astype(float)
    return Frames(runs, times, times, *[np.zeros(len(runs), int)] * 5)


def consecutive_pairs(frames, lag):
    successors = np.where(np.arange(frames) + lag < frames, np.arange(frames) + lag, NONE)
    return Pairs(
        successors,
        np.arange(frames // 2 - lag),
        np.arange(frames // 2, frames - lag),
        lag,
        "frames",
        "",
    )


@pytest.fixture(scope="module")
def three_wells():
    """A Markov chain seen through noise, with its exact eigenvalues."""
    transitions = np.array([[0.99, 0.01, 0], [0.02, 0.95, 0.03], [0, 0.06, 0.94]])
    rng, states = np.random.default_rng(0), [0]
    for draw in rng.random(60_000):
        states.append(int(np.searchsorted(transitions[states[-1]].cumsum(), draw)))
    signal = np.eye(3)[states] + rng.normal(0, 0.01, (len(states), 3))
    return np.array(states), signal, np.sort(np.linalg.eigvals(transitions))[-2::-1]


@pytest.fixture(scope="module")
def planned(chignolin):
    protein, frames, coordinates = chignolin
    pairs, _ = plan_pairs(protein, coordinates, frames, "20 ps", 3, 0.33, [4])
    return pairs, slow_coordinates(coordinates, pairs, 3, named_features("backbone", protein))[0]


def train(chignolin, planned, objective, steps, checkpoint=None, coordinates=None):
    protein, _, given_coordinates = chignolin
    coordinates = given_coordinates if coordinates is None else coordinates
    settings = LandscapeSettings(None, 3, "backbone", objective, None, None, steps, 1)
    fitting = Fitting(0, choose_device("cpu", 1), checkpoint)
    return fit_encoder(protein, coordinates, *planned, settings, fitting)


@pytest.fixture(scope="module", autouse=True)
def small_batches():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("smapflow.landscape.objectives.MOST_FRAMES", 128)
        yield


@pytest.fixture(scope="module")
def trained(chignolin, planned):
    return train(chignolin, planned, "vamp", 100)


def test_pairs_never_span_runs_gaps_or_sides():
    timeline = Timeline.of(frames_at([0, 10, 20, 30, 50, 60, 70], [80, 90, 100, 110, 120], [0]))
    sides = np.array([1] * 10 + [2] * 3)
    successors = timeline.successors(timeline.lag("0.02 ns"), sides)
    assert {start: end for start, end in enumerate(successors) if end != NONE} == {
        0: 2,
        1: 3,
        4: 6,
        7: 9,
    }


def test_the_lag_is_a_time_whatever_the_stride(tmp_path):
    for stride in 1, 5:
        result, coordinates = prepared(tmp_path, PDB, EXAMPLE / "run1.xtc", stride=stride)
        protein = result.protein.subset(result.protein.is_heavy)
        pairs, _ = plan_pairs(protein, coordinates, result.frames, "40 ps", 2, 0.4, None)
        times = result.frames.times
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
    protein, frames, coordinates = chignolin
    with pytest.raises(InputError, match=message):
        plan_pairs(protein, coordinates, frames, lag, 2, 0.3, runs)


def test_without_time_stamps_the_lag_counts_frames(chignolin):
    protein, frames, coordinates = chignolin
    timed, _ = plan_pairs(protein, coordinates, frames, None, 2, 0.3, None)
    frames = dataclasses.replace(frames, times=np.full(len(frames), np.nan))
    pairs, _ = plan_pairs(protein, coordinates, frames, None, 2, 0.3, None)
    assert (pairs.unit, pairs.lag) == ("frames", pytest.approx(timed.lag / 4))  # 4 ps apart
    with pytest.raises(InputError, match="Set `timestep`"):
        plan_pairs(protein, coordinates, frames, "1 ns", 2, 0.3, None)


def test_torsions_equal_mdtrajs(chignolin):
    import mdtraj

    protein, _, coordinates = chignolin
    trajectory = mdtraj.load(EXAMPLE / "run1.xtc", top=PDB)
    angles = np.hstack([mdtraj.compute_phi(trajectory)[1], mdtraj.compute_psi(trajectory)[1]])
    np.testing.assert_allclose(
        named_features("torsions", protein)(coordinates[:500]),
        np.hstack([np.cos(angles), np.sin(angles)]),
        atol=1e-4,
    )


def test_positions_do_not_see_the_pose(chignolin):
    protein, _, coordinates = chignolin
    features = named_features("heavy", protein)
    np.testing.assert_allclose(
        features(tumbled(coordinates[:9], np.random.default_rng(0))),
        features(coordinates[:9]),
        atol=1e-4,
    )


def test_tica_and_vamp2_recover_a_markov_chain_despite_useless_features(three_wells):
    _, signal, eigenvalues = three_wells
    features = np.column_stack([signal, np.ones(len(signal)), signal[:, 0] * 2])
    pairs = consecutive_pairs(len(signal), 5)
    coordinates, timescales = slow_coordinates(features, pairs, 2)
    np.testing.assert_allclose(timescales, -1 / np.log(eigenvalues), rtol=0.15)
    assert held_out_vamp2(coordinates, pairs) == pytest.approx(
        1 + (eigenvalues**10).sum(), abs=0.05
    )
    assert vamp2(
        *(torch.tensor(signal[part]) for part in (slice(-5), slice(5, None)))
    ) == pytest.approx((eigenvalues**10).sum(), abs=0.05)
    with pytest.raises(InputError, match="does not move"):
        slow_coordinates(np.ones_like(signal), pairs, 2)


def test_vamp2_equals_deeptimes(three_wells):
    from deeptime.decomposition import VAMP

    signal, pairs = three_wells[1], consecutive_pairs(len(three_wells[1]), 5)
    expected = VAMP(lagtime=5, epsilon=1e-10).fit_fetch(signal[len(signal) // 2 :]).score(2)
    assert held_out_vamp2(signal, pairs) == pytest.approx(expected, rel=1e-6)


def test_states_are_the_wells_with_their_populations(three_wells):
    wells, signal, eigenvalues = three_wells
    pairs = consecutive_pairs(len(signal), 2)
    states = find_states(slow_coordinates(signal, pairs, 2)[0], pairs, None, 0)
    np.testing.assert_array_equal(states.labels, wells)
    assert list(wells[states.representatives]) == [0, 1, 2]
    np.testing.assert_allclose(states.timescales, -1 / np.log(eigenvalues), rtol=0.15)
    table = states.columns(300)
    assert (
        np.abs(table["population"] - np.array([4, 2, 1]) / 7) < 3 * table["population_error"]
    ).all()
    assert (table["population_error"] < 0.03).all()


@given(st.integers(0, 2**32))
def test_the_layers_are_equivariant(chignolin, trained, seed):
    encoder, turn = trained[0], torch.tensor(Rotation.random(rng=seed).as_matrix()).float()
    backbone = torch.tensor(chignolin[2][seed % 1990 :][:4, encoder.backbone])
    vectors, turned = (
        encoder.network.vectors(residue_graphs(each)) for each in (backbone, backbone @ turn.T)
    )
    torch.testing.assert_close(
        turned, torch.einsum("ab,bnc->anc", turn, vectors), atol=1e-4, rtol=0
    )


@given(st.integers(0, 2**32))
def test_the_embedding_ignores_the_pose_and_tells_mirror_images_apart(chignolin, trained, seed):
    rng = np.random.default_rng(seed)
    frames, encoder = chignolin[2][rng.integers(2000, size=20)], trained[0]
    embedding = encoder.transform(frames)
    np.testing.assert_allclose(
        encoder.transform(tumbled(frames, rng).astype(np.float32)), embedding, atol=1e-4
    )
    assert np.abs(encoder.transform(-frames) - embedding).max(axis=1).min() > 0.01


def test_caps_and_chain_ends_have_the_right_neighbours(chignolin):
    protein = chignolin[0]
    # Residues 1 and 10 are cut down to caps, and residue 5 is removed to make two chains.
    number, name = protein.residue_numbers, protein.names
    cut = protein.subset(
        ~((number == 5) | ((number == 1) & (name == "N")) | ((number == 10) & (name != "N")))
    )
    table = backbone_atoms(cut)
    assert cut.residue_numbers[table[:, [PREVIOUS_CA, CA, NEXT_CA]]].tolist() == [
        [1, 2, 3], [2, 3, 4], [3, 4, 4], [6, 6, 7], [6, 7, 8], [7, 8, 9], [8, 9, 10],
    ]  # fmt: skip
    for rows in table, table[:1]:
        assert np.isfinite(Encoder(rows, len(cut), 3).eval().transform(cut.positions[None])).all()


def test_training_finds_slower_motions_than_tica_and_is_saved_whole(
    chignolin, planned, trained, tmp_path
):
    (pairs, tica), (encoder, embedded) = planned, trained
    assert (
        slow_coordinates(embedded.embedding, pairs, 3)[1][0]
        > slow_coordinates(tica, pairs, 3)[1][0]
    )
    encoder.save(tmp_path / "encoder.pt")
    np.testing.assert_allclose(
        Encoder.load(tmp_path / "encoder.pt").transform(chignolin[2]), embedded.embedding, atol=1e-4
    )
    with pytest.raises(InputError, match=r"takes \(frames, 77, 3\)"):
        encoder.transform(np.zeros((2, 138, 3)))


def test_the_cosine_objective_imitates_tica(chignolin, planned):
    fitted = planned[0].fitted
    assert (
        cosine_correlation(
            train(chignolin, planned, "cosine", 250)[1].embedding[fitted], planned[1][fitted]
        )
        > 0.85
    )


def test_held_out_frames_do_not_reach_the_encoder_and_training_resumes(
    chignolin, planned, trained, tmp_path, kill_after
):
    spoiled = chignolin[2].copy()
    spoiled[1500:] *= -1
    kill_after(2, lambda: train(chignolin, planned, "vamp", 100, tmp_path / "state", spoiled))
    resumed = train(chignolin, planned, "vamp", 100, tmp_path / "state", spoiled)[1]
    np.testing.assert_array_equal(resumed.history, trained[1].history)
    np.testing.assert_array_equal(resumed.embedding[:1500], trained[1].embedding[:1500])


def test_the_gates_gradient_equals_finite_differences():
    torch.manual_seed(0)
    gate, weights = Gate().double(), torch.rand(5, 1).double()
    vectors = torch.randn(3, 5, len(gate.slope), dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(
        lambda *_: gate(vectors, weights), (vectors, gate.slope, gate.offset)
    )
