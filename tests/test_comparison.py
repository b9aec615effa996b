"""Whether two ensembles differ and where, from Python and from the workflow."""

import html
import json

import numpy as np
import pytest
import yaml
from scipy import sparse, stats

import smapflow
from comparison import Ensemble, turned
from comparison import tested as outcome_of
from running import SMALL, planned_jobs, run
from smapflow import InputError, Study
from smapflow.evidence import effects
from smapflow.evidence.comparison.changes import Estimates, change_columns, state_shares
from smapflow.evidence.comparison.regrouping import LEAST_ERROR, regroup
from smapflow.evidence.comparison.samples import Samples, cut_into_samples
from systems import EXAMPLE, PDB

TYROSINE, ASPARTATE, TRYPTOPHAN = 1, 2, 8
QUICKLY = {"temperature": 340, "preset": "quick", "progress": False, "cores": 1}


@pytest.fixture(scope="module")
def atoms(chignolin):
    return chignolin[0]


@pytest.fixture(scope="module")
def dealt(chignolin):
    """Two ensembles of 6 runs that are alike by construction: one pack of frames, shuffled."""
    frames = np.random.default_rng(0).permutation(chignolin[2][:480])
    return [Ensemble(half, np.arange(240) // 40) for half in np.split(frames, 2)]


def with_turn(atoms, ensemble, residue, degrees):
    return Ensemble(turned(atoms, ensemble.coordinates, residue, "chi1", degrees), ensemble.runs)


def test_the_permutation_test_is_scipys():
    first, second = np.random.default_rng(1).normal(size=(2, 6, 1)) * 1e3 * LEAST_ERROR
    first, second = first[:4], second + 1e3 * LEAST_ERROR
    found = regroup(first, second, sparse.eye_array(1), seed=0)
    expected = stats.permutation_test(
        (first[:, 0], second[:, 0]),
        lambda a, b, axis: np.abs(stats.ttest_ind(a, b, axis=axis, equal_var=False).statistic),
        alternative="greater",
    )
    assert (found.score, *found.p_values) == pytest.approx(
        (expected.statistic, expected.pvalue), 1e-4
    )


def test_like_ensembles_do_not_differ(atoms, dealt):
    outcome, residues = outcome_of(atoms, *dealt)
    assert (outcome.differ, residues) == (False, [])


@pytest.mark.parametrize("residue", [TYROSINE, ASPARTATE, TRYPTOPHAN])
def test_a_turned_side_chain_is_found_at_its_residue(atoms, dealt, residue):
    outcome, residues = outcome_of(atoms, dealt[0], with_turn(atoms, dealt[1], residue, 120))
    assert outcome.differ and residues[0] == residue


def test_a_change_in_flexibility_alone_is_found():
    rng = np.random.default_rng(0)
    frames = rng.normal(size=(12, 3)) * 30 + rng.normal(size=(800, 12, 3)) * 0.2
    frames[400:, 7] += rng.normal(size=(400, 3)) * 0.5
    studies = (Study.from_arrays(half, **QUICKLY) for half in np.split(frames, 2))
    comparison = smapflow.compare(*studies, progress=False)
    assert comparison.summary.differ
    assert comparison.differences_atoms["rank"].idxmin() == 7


def test_twins_that_trade_names_make_no_difference(atoms, dealt):
    def with_traded(one, other):
        traded = np.flatnonzero((atoms.residues == ASPARTATE) & np.isin(atoms.names, [one, other]))
        frames = dealt[1].coordinates.copy()
        frames[:, traded] = frames[:, traded[::-1]]
        return outcome_of(atoms, dealt[0], Ensemble(frames, dealt[1].runs))[0]

    assert with_traded("OD1", "OD2").score == pytest.approx(
        outcome_of(atoms, *dealt)[0].score, 1e-3
    )
    assert with_traded("OD1", "O").differ


def test_drift_in_one_run_is_no_difference(atoms, dealt):
    whole = Ensemble(np.concatenate([each.coordinates for each in dealt]), np.zeros(480, int))
    halves = with_turn(atoms, whole, TRYPTOPHAN, np.linspace(0, 200, 480)).halves()
    outcome = outcome_of(atoms, *halves)[0]
    assert outcome.differ is None and "halves" in outcome.reason
    # The same frames, passed off as independent runs.
    assert outcome_of(atoms, *(Ensemble(half.coordinates, dealt[0].runs) for half in halves))[
        0
    ].differ


@pytest.mark.parametrize(
    ("lengths", "are_runs"), [([50] * 4, True), ([50] * 3, False), ([200, 2, 2, 2], False)]
)
def test_runs_are_samples_only_if_enough_have_weight(dealt, lengths, are_runs):
    runs = np.repeat(np.arange(len(lengths)), lengths)
    assert cut_into_samples(dealt[0].coordinates[: len(runs)], runs).are_runs == are_runs


def test_changes_have_welchs_intervals():
    rng = np.random.default_rng(0)
    visits = [
        rng.random((runs, 50)) < rng.uniform(0.1, most, (runs, 1))
        for runs, most in ((5, 0.3), (8, 1))
    ]
    first, second = (
        state_shares(each.ravel().astype(int), 2, Samples(50 * np.arange(len(each) + 1), True, 0))
        for each in visits
    )
    found = change_columns("share", first, second, tests=2)
    expected = stats.ttest_ind(visits[1].mean(axis=1), visits[0].mean(axis=1), equal_var=False)
    assert (found["low"][1], found["high"][1]) == pytest.approx(expected.confidence_interval())
    assert found["p_value"][1] == pytest.approx(2 * expected.pvalue, 1e-4)


def test_a_state_that_only_one_system_visits_needs_no_error():
    first, second = (Estimates(np.array(each), np.zeros(2), 5) for each in ([1.0, 0], [0.0, 0]))
    assert change_columns("share", first, second, 2)["significant"].tolist() == [True, False]


def test_two_structures_cannot_tell_and_names_stay_text(tmp_path):
    study, name = Study(PDB, PDB, mappings=False, **QUICKLY), "<b>$wild$ & type"
    comparison = smapflow.compare(study, study, names=[name, "2"], progress=False)
    assert comparison.summary.differ is None and "frames" in comparison.summary.reason
    assert comparison.state_shares.empty and comparison.changed_effects_atoms.empty
    page = comparison.report(tmp_path / "report.html").read_text()
    assert html.escape(name) in page and name not in page
    comparison.save(tmp_path / "saved")
    assert smapflow.open_results(tmp_path / "saved").comparison.summary == comparison.summary
    assert study.results.comparison is None
    for names in "ab", ["a", "A"], ["a", "../b"], ["a"], [1, 2]:
        with pytest.raises(InputError, match="two different names"):
            smapflow.compare(study, study, names)


def test_effects_change_where_the_energy_moves(monkeypatch):
    monkeypatch.setattr(effects, "FEWEST_MAPPINGS", 1000)
    rng = np.random.default_rng(0)
    shape = rng.normal(size=(12, 3)) * 5

    def study(deciding):
        frames, sides = shape + rng.normal(size=(200, 12, 3)) * 0.2, rng.choice([-1, 1], (2, 200))
        frames[:, [3, 8], 0] += 2 * sides.T
        energies = 5 * sides[deciding] + rng.normal(size=200)
        return Study.from_arrays(frames, energies, sites=4, clusters=[4], **QUICKLY)

    first = study(0)
    same, other = (smapflow.compare(first, study(n), progress=False) for n in (0, 1))
    assert not same.changed_effects_atoms["significant"].any()
    changes = other.changed_effects_atoms
    assert (changes["change"].idxmin(), changes["change"].idxmax()) == (3, 8)
    assert changes["significant"][[3, 8]].all() and changes["high"][3] < 0 < changes["low"][8]


def test_the_workflow_compares_as_python_does(tmp_path):
    common = {"topology": str(PDB), "temperature": 340, "stride": 4, "mappings": False}
    systems = {
        "whole": common | {"trajectories": str(EXAMPLE / "run[12].xtc")},
        "part": common | {"trajectories": str(EXAMPLE / "run[34].xtc"), "solute": "resid 2-10"},
    }
    keys = {
        name: each | {"landscape": name == "whole" and SMALL["landscape"]}
        for name, each in systems.items()
    }
    config = {"preset": "quick", "device": "cpu", "systems": keys, "comparisons": {"cut": [*keys]}}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    run(tmp_path, "results/cut/report.html", "--cores", "1")

    folder = tmp_path / "results" / "cut"
    results = smapflow.open_results(folder)
    assert json.loads((folder / "summary.json").read_text())["matched_atoms"] == 73
    assert set(results.comparison.unmatched["residue"]) == {"1"}
    frames, shares = results.landscape.frames, results.comparison.state_shares
    in_first = frames["state"][frames["run"] <= 2]
    assert shares["share_first"].tolist() == pytest.approx(
        [(in_first == state).mean() for state in shares["state"]]
    )
    assert "Both on one landscape" in (folder / "report.html").read_text()

    studies = (Study(each.pop("topology"), **each | QUICKLY) for each in systems.values())
    comparison = smapflow.compare(*studies, names=[*systems], progress=False)
    assert comparison.summary == results.comparison.summary
    assert comparison.differences_residues.equals(results.comparison.differences_residues)

    assert not planned_jobs(tmp_path, "results/cut/report.html")
