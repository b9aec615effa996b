"""What the surrogate learns from, and how sure its score is."""

import dataclasses
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch_geometric.nn import MessagePassing

from smapflow import Study, Surrogate
from smapflow.atoms import unnamed_atoms
from smapflow.learning.training import Fitting
from smapflow.surrogate.evaluation import fit_of
from smapflow.surrogate.fitting import train_surrogate
from smapflow.surrogate.further_labels import further_count, further_numbers, further_shards
from smapflow.surrogate.graph import protein_graph
from smapflow.surrogate.labels import NO_RUN, LabelledSet
from toy_labels import SPACE, labelled, truth, untrained

ON_CPU = Fitting(0, torch.device("cpu"))


def asking(labels, random_mappings):
    return SimpleNamespace(
        surrogate=SimpleNamespace(labels=labels), random_mappings=random_mappings
    )


def test_shards_share_the_further_labels_without_gap_or_overlap():
    system = asking(16_000, 4000)
    shards = [further_numbers(system, 1001, int(shard)) for shard in further_shards(system)]
    assert len(shards) > 1 and [n for shard in shards for n in shard] == list(range(4000, 5001))
    assert not further_shards(asking(500, 500)) and not further_shards(asking(500, 4000))


def test_further_labels_are_bounded_by_their_work():
    assert further_count(asking(16_000, 4000), [1500], sites=10) == 12_000
    long = further_count(asking(16_000, 4000), [2000] * 20, sites=10)
    assert 0 < further_count(asking(16_000, 4000), [2000] * 20, sites=200) < long < 1000
    assert further_count(asking(16_000, 100), [1500], sites=10) < 500


def test_a_study_of_bare_arrays_learns_from_further_exact_labels(chignolin):
    coordinates = chignolin[2][::20]
    study = Study.from_arrays(
        coordinates,
        np.linalg.norm(coordinates[:, 0] - coordinates[:, -1], axis=1),
        temperature=300,
        sites=5,
        random_mappings=50,
        annealing={"runs": 2, "steps": 20},
        explore=False,
        cores=1,
        progress=False,
    )
    surrogate = study.surrogate(labels=300, epochs=2, members=1, networks=["embedding"])
    random = surrogate.predictions.query("kind == 'random'")
    assert len(random) == 300
    last = random.iloc[-1]
    assert last["value"] == pytest.approx(study.smap(last["atoms"]), rel=1e-5)
    chosen = surrogate.summary.chosen
    assert surrogate.predict([last["atoms"]]) == pytest.approx(last[chosen], rel=1e-4)
    test = surrogate.summary.models[chosen].test.random
    assert test.r2_interval[0] < test.r2 < test.r2_interval[1]


@pytest.mark.parametrize("name", ["ridge", "embedding"])
def test_a_search_s_outliers_do_not_bend_the_fit(graph, name):
    random, rng = labelled(truth, 400), np.random.default_rng(0)
    best = random.mappings[np.argsort(random.values)[:4]]
    relatives = np.repeat(best, 100, axis=0)
    relatives[:, -1] = [rng.choice(np.setdiff1d(range(77), row)) for row in relatives]
    mappings = np.vstack([random.mappings, relatives])
    values = np.r_[random.values, truth(relatives) - 6]  # as if a search had fitted the noise
    splits = np.where(np.arange(800) < 50, "validation", "train")
    unseen = SPACE.random(1, range(500))

    def r2(runs):
        labels = LabelledSet(mappings, values, np.full(800, "given"), np.r_[random.runs, runs])
        model, _ = train_surrogate(name, graph, labels, splits, ON_CPU, epochs=20)
        return fit_of(truth(unseen), model.predict(unseen)).r2

    assert r2(np.repeat(range(4), 100)) > max(r2(np.full(400, NO_RUN)) + 0.05, 0.6)


def test_the_interval_covers_the_true_r2_only_if_relatives_are_drawn_together():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(80), 5)
    together = apart = 0
    for _ in range(100):
        signal, noise = rng.normal(size=(2, 80))[:, groups]  # R² is one half
        intervals = [
            fit_of(signal + noise, signal, by).r2_interval for by in (groups, np.arange(400))
        ]
        covers = [low < 0.5 < high for low, high in intervals]
        together, apart = together + covers[0], apart + covers[1]
    assert together >= 88 and apart < 75
    assert fit_of(signal[:20], noise[:20], groups[:20]).r2_interval is None


def test_the_default_network_reads_the_vertex_features_through_pyg(graph):
    model, mappings = untrained(graph, ON_CPU.device), SPACE.random(0, range(20))
    assert any(isinstance(module, MessagePassing) for module in model.network.modules())
    with torch.no_grad():
        unfolded = model.network(model.masks(torch.tensor(mappings))).mean(dim=0)
    np.testing.assert_allclose(model.predict(mappings), 5 + 2 * unfolded.numpy(), atol=1e-5)
    other = untrained(dataclasses.replace(graph, features=graph.features[::-1]), ON_CPU.device)
    assert np.abs(other.predict(mappings) - model.predict(mappings)).max() > 0.01


def test_nucleotides_beads_and_ions_have_features_of_their_own():
    rows = [
        (0, "G", "P", "P"),
        (0, "G", "C1'", "C"),
        (0, "G", "N9", "N"),
        (1, "U", "C1'", "C"),
        (2, "LYS", "BB", "X"),
        (3, "CA", "CA", "Ca"),
    ]
    residues, residue_names, names, elements = map(np.array, zip(*rows, strict=True))
    atoms = dataclasses.replace(
        unnamed_atoms(np.eye(6, 3, dtype=np.float32), names, np.zeros(6, bool)),
        residues=residues,
        residue_names=residue_names,
        elements=elements,
    )
    columns = [np.flatnonzero(row).tolist() for row in protein_graph(atoms).features]
    assert columns == [[8, 9, 10], [0, 10], [1, 10], [0, 11], [7, 8], []]


@pytest.mark.parametrize("stretch", [2.6, 50], ids=["beads", "no edges"])
def test_coarse_particles_without_names_are_learnt(chignolin, tmp_path, stretch):
    atoms = unnamed_atoms(stretch * chignolin[0].positions, np.full(77, "X"), np.zeros(77, bool))
    graph, labels = protein_graph(atoms), labelled(truth)
    model, _ = train_surrogate("embedding", graph, labels, labels.split(0), ON_CPU, epochs=25)
    model.save(tmp_path / "model.pt")
    unseen = SPACE.random(1, range(300))
    predicted = Surrogate.load(tmp_path / "model.pt").predict(unseen)
    np.testing.assert_array_equal(predicted, model.predict(unseen))
    assert graph.grain > 2 and fit_of(truth(unseen), predicted).r2 > 0.9
