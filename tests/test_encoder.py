"""The networks of the landscape, and their training."""

import dataclasses

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from oracle import tumbled
from smapflow import Encoder, InputError
from smapflow.landscape.encoder import Inputs
from smapflow.landscape.features import named_features
from smapflow.landscape.fitting import Lesson, fit_baseline, fit_encoder
from smapflow.landscape.lag import held_out_frames, plan_pairs
from smapflow.landscape.objectives import vamp2
from smapflow.landscape.scores import held_out_cosine_correlation, scored
from smapflow.landscape.strands import rarity, strands_of
from smapflow.landscape.tica import fit_tica, slow_coordinates, slow_modes
from smapflow.landscape.vector_network import Gate, Widths, residue_graphs
from smapflow.learning.devices import choose_device
from smapflow.settings import LandscapeSettings
from wells import consecutive_pairs, exact_timescales, hopping, moving


def lesson_of(atoms, coordinates, pairs, objective="vamp", steps=75):
    tica = fit_tica(coordinates, pairs, 3, named_features(atoms)["backbone"])(coordinates)
    return Lesson(
        atoms=atoms,
        coordinates=coordinates,
        pairs=pairs,
        tica=tica,
        guide=slow_coordinates(coordinates, atoms, pairs),
        settings=LandscapeSettings(None, 3, "backbone", objective, None, None, steps, 1),
        seed=0,
        device=choose_device("cpu", 1),
    )


@pytest.fixture(scope="module", autouse=True)
def small_batches():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("smapflow.landscape.fitting.MOST_FRAMES", 256)
        yield


@pytest.fixture(scope="module")
def lesson(chignolin):
    atoms, frames, coordinates = chignolin
    split = held_out_frames(coordinates, frames, 0, [4])
    return lesson_of(atoms, coordinates, plan_pairs(coordinates, atoms, frames, split, "20 ps")[0])


@pytest.fixture(scope="module")
def trained(lesson):
    return fit_encoder(lesson)


@given(st.integers(0, 2**32))
def test_the_layers_are_equivariant(chignolin, trained, seed):
    encoder, turn = trained[0], torch.tensor(Rotation.random(rng=seed).as_matrix()).float()
    backbone = torch.tensor(chignolin[2][seed % 1990 :][:4, encoder.inputs.nodes])
    vectors, turned = (
        encoder.network.vectors(residue_graphs(each, 4)) for each in (backbone, backbone @ turn.T)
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
        encoder.transform(tumbled(frames, rng).astype(np.float32)), embedding, atol=2e-4
    )
    assert np.abs(encoder.transform(-frames) - embedding).max(axis=1).min() > 0.01


def test_a_single_residue_has_an_encoder(chignolin):
    atoms = chignolin[0].subset(chignolin[0].residues == 1)
    frames = atoms.positions[None]
    assert np.isfinite(Encoder(Inputs.of(atoms, frames), 3, Widths()).transform(frames)).all()


def test_the_saved_encoder_gives_the_slowest_modes_of_all_frames(lesson, trained, tmp_path):
    encoder, learned = trained
    encoder.save(tmp_path / "encoder.pt")
    np.testing.assert_allclose(
        Encoder.load(tmp_path / "encoder.pt").transform(lesson.coordinates),
        slow_modes(learned.outputs, lesson.pairs.undivided(), 3)[:, :3],
        atol=1e-3,
    )
    with pytest.raises(InputError, match=r"takes \(frames, 77, 3\)"):
        encoder.transform(np.zeros((2, 138, 3)))


def test_the_encoder_sees_a_side_chain_turn_and_the_baseline_cannot(chignolin):
    atoms, rng = chignolin[0], np.random.default_rng(0)
    in_tyrosine = atoms.residue_names == "TYR"
    alpha, beta = atoms.positions[in_tyrosine & np.isin(atoms.names, ["CA", "CB"])]
    ring = in_tyrosine & ~np.isin(atoms.names, ["N", "CA", "C", "O"])
    turn = Rotation.from_rotvec(2.1 * (beta - alpha) / np.linalg.norm(beta - alpha))
    shapes = np.stack([atoms.positions] * 2)
    shapes[1, ring] = beta + turn.apply(shapes[0, ring] - beta)
    pairs = consecutive_pairs(6000, 10)
    lesson = lesson_of(atoms, moving(shapes, hopping(2, 6000, rng), rng), pairs)
    encoder, baseline = (
        scored(slow_modes(each.before_refit, pairs, 1), pairs, 1).vamp2
        for each in (fit_encoder(lesson)[1], fit_baseline(lesson))
    )
    assert encoder == pytest.approx(1 + np.exp(-20 / exact_timescales(2)[0]), abs=0.1)
    assert baseline < 1.15


def test_the_cosine_objective_imitates_tica(lesson, trained):
    settings = dataclasses.replace(lesson.settings, objective="cosine", steps=150)
    encoder, learned = fit_encoder(dataclasses.replace(lesson, settings=settings))
    pairs = dataclasses.replace(lesson.pairs, held_out=lesson.pairs.fitted)
    imitated, other = (
        held_out_cosine_correlation(each.outputs, lesson.tica, pairs)
        for each in (learned, trained[1])
    )
    assert imitated > 0.8 > other
    assert encoder.transform(lesson.coordinates[:2]).shape == (2, 16)


def test_held_out_frames_reach_the_refit_alone(lesson, trained):
    spoiled = lesson.coordinates.copy()
    spoiled[1500:] *= -1
    learned = fit_encoder(lesson_of(lesson.atoms, spoiled, lesson.pairs))[1]
    np.testing.assert_array_equal(learned.history, trained[1].history)
    np.testing.assert_array_equal(learned.before_refit[:1500], trained[1].before_refit[:1500])
    assert not np.allclose(learned.outputs[:1500], trained[1].outputs[:1500], atol=1e-3)


@pytest.mark.parametrize("checkpoints", [2, 4], ids=["in the first fit", "in the refit"])
def test_training_resumes(lesson, trained, tmp_path, kill_after, checkpoints):
    paths = tmp_path / "first", tmp_path / "second"
    kill_after(checkpoints, lambda: fit_encoder(lesson, paths))
    np.testing.assert_array_equal(fit_encoder(lesson, paths)[1].outputs, trained[1].outputs)


def test_rare_frames_are_drawn_often_and_the_weights_undo_it():
    rng, pairs = np.random.default_rng(0), consecutive_pairs(40_000, 1).undivided()
    is_rare = np.arange(40_000) % 10_000 // 20 == 7
    strands = strands_of(pairs, 2, rarity(1.0 * is_rare[:, None], pairs))
    drawn = strands[strands.draw(20_000, rng)]
    assert is_rare[drawn.frames].mean() > 100 * is_rare.mean()
    shares = is_rare[drawn.frames].mean(axis=1)
    assert np.average(shares, weights=1 / drawn.odds) == pytest.approx(is_rare.mean(), rel=0.1)


def test_the_loss_is_the_squared_eigenvalues_and_a_weight_is_a_repeat():
    signal = torch.eye(3)[hopping(3, 60_000, np.random.default_rng(0))]
    now, later, weights = signal[:-5], signal[5:], torch.ones(len(signal) - 5)
    assert vamp2(now, later, weights) == pytest.approx(
        np.exp(-10 / exact_timescales(3)).sum(), abs=0.05
    )
    counts = 1 + 4 * (now != later).any(dim=1)
    repeated = now.repeat_interleave(counts, 0), later.repeat_interleave(counts, 0)
    assert vamp2(now, later, counts) == pytest.approx(vamp2(*repeated, torch.ones(counts.sum())))


def test_the_gates_gradient_equals_finite_differences():
    torch.manual_seed(0)
    gate, weights = Gate(4).double(), torch.rand(5, 1).double()
    vectors = torch.randn(3, 5, len(gate.slope), dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(
        lambda *_: gate(vectors, weights), (vectors, gate.slope, gate.offset)
    )
