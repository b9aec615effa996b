"""Spin systems, against the definition written with dictionaries, and against EXCOGITO."""

import itertools
import math
from collections import Counter, defaultdict

import numpy as np
import pytest

from running import run, write_config
from smapflow import InputError, anneal, open_results
from smapflow.entropy.spins import SpinEntropy
from smapflow.pipeline.config import resolve
from smapflow.pipeline.job import Job
from smapflow.steps import spins as steps


def plain_smap(samples, kept):
    counts, clusters = Counter(map(tuple, samples)), defaultdict(list)
    for state, count in counts.items():
        clusters[tuple(state[spin] for spin in kept)].append(count / len(samples))
    return sum(p * math.log(p * len(ps) / sum(ps)) for ps in clusters.values() for p in ps)


@pytest.fixture(scope="module")
def samples():
    """Spins 1, 4 and 6 are biased, and the others are fair coins that tell nothing."""
    odds = np.array([0.5, 0.9, 0.5, 0.5, 0.15, 0.5, 0.8])
    return np.where(np.random.default_rng(0).random((4000, 7)) < odds, 1, -1)


def analysed(folder, states, **keys):
    np.savetxt(folder / "states.txt", states, "%g")
    keys = {"spins": {"states": folder / "states.txt"}, "sites": 3, "random_mappings": 30} | keys
    job = Job(folder, resolve({"preset": "quick", "systems": {"p": keys}}).systems["p"])
    steps.read_spins(job)
    steps.search_spins(job, "main")
    steps.summarise_spins(job)
    if job.settings.annealing:
        steps.export_spins(job)
    return open_results(folder).mappings


@pytest.mark.parametrize("kept", [[0], [1, 4], [0, 2, 3, 6], range(7)])
def test_samples_and_weighted_states_give_the_definitions_value(samples, kept):
    expected = pytest.approx(plain_smap(samples, kept), abs=1e-12)
    assert SpinEntropy(samples)(kept) == expected
    assert SpinEntropy(*np.unique(samples, axis=0, return_counts=True))(kept) == expected


def test_more_spins_than_a_word_has_bits():
    rng = np.random.default_rng(1)
    states = rng.integers(0, 3, (6, 90))[rng.integers(6, size=500)]
    states[:, [0, 89]] = rng.random((500, 2)) < 0.2
    assert SpinEntropy(states)(range(1, 90)) == pytest.approx(plain_smap(states, range(1, 90)))


def test_excogitos_best_five_spins(reference):
    entropy = SpinEntropy(
        *(np.loadtxt(reference / f"spins/{name}.txt") for name in ("states", "probabilities"))
    )
    best = anneal(entropy, sites=5, steps=600)
    assert best.atoms.tolist() == [0, 1, 3, 6, 8]
    assert best.smap == pytest.approx(0.485456, abs=1e-6)


def test_a_small_budget_anneals_and_keeps_the_forced_spin(samples, tmp_path):
    (tmp_path / "forced.txt").write_text("2\n")
    budget = {"runs": 2, "steps": 7}
    found = analysed(tmp_path, samples, annealing=budget, forced=tmp_path / "forced.txt").optimised
    assert found["method"].tolist() == ["annealing"] * 2
    for row in found.itertuples():
        assert 2 in row.atoms and row.smap == pytest.approx(plain_smap(samples, row.atoms))


def test_a_copy_of_a_spin_ties_with_it(samples, tmp_path):
    found = analysed(tmp_path, np.column_stack([samples, samples[:, 1]])).optimised
    assert [atoms.tolist() for atoms in found["atoms"]] == [[1, 4, 6], [4, 6, 7]]


@pytest.mark.parametrize(
    ("spoil", "keys", "message"),
    [
        (lambda rows: rows / 2, {}, "states.txt: Spin 0 is -0.5 in row 1"),
        (lambda rows: np.column_stack([np.arange(len(rows)), rows]), {}, "counts up from 0"),
        (lambda rows: rows * [1, 1, np.nan, 1, 1, 1, 1], {}, "column 3 holds no numbers"),
        (lambda rows: np.unique(rows, axis=0), {}, "equally probable"),
        (np.array, {"sites": 7}, "from 1 to 6 sites"),
        (np.array, {"sites": None}, "Set `sites`"),
    ],
)
def test_refusals(samples, tmp_path, spoil, keys, message):
    with pytest.raises(InputError, match=message):
        analysed(tmp_path, spoil(samples), **keys)


@pytest.mark.parametrize(("weights", "message"), [([1, 2], "3 rows"), ([1, -1, 1], "negative")])
def test_probabilities_that_cannot_be(weights, message):
    with pytest.raises(InputError, match=message):
        SpinEntropy([[0, 0], [0, 1], [1, 1]], weights)


def test_the_workflow_enumerates_scans_and_compares(samples, tmp_path):
    states, counts = np.unique(samples, axis=0, return_counts=True)
    np.savetxt(tmp_path / "states.txt", states, "%d")
    np.savetxt(tmp_path / "p.txt", counts / len(samples))
    (tmp_path / "mine.txt").write_text("0 4\n2 5\n")
    files = {"states": "states.txt", "probabilities": "p.txt"}
    write_config(tmp_path, {"spins": files, "sites": 3, "scan": [1], "compare": {"my": "mine.txt"}})
    run(tmp_path, "--cores", "1")
    mappings = open_results(tmp_path / "results/p").mappings
    least = min(plain_smap(samples, kept) for kept in itertools.combinations(range(7), 3))
    assert mappings.best.tolist() == [1, 4, 6]
    assert mappings.summary.validated is None and mappings.summary.smap == pytest.approx(least)
    assert mappings.conservation_atoms["probability"].tolist() == [0, 1, 0, 0, 1, 0, 1]
    assert [atoms.tolist() for atoms in mappings.scan["atoms"]] == [[1], [1, 4, 6]]
    assert mappings.compared["smap"].tolist() == pytest.approx(
        [plain_smap(samples, kept) for kept in ([0, 4], [2, 5])]
    )
    assert "spins are 1, 4, 6" in (tmp_path / "results/p/report.html").read_text()
