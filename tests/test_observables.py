"""Numbers per frame in place of the energy."""

import mdtraj
import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

import oracle
from running import MAPPINGS_ONLY, SMALL, planned_jobs, run, system_settings, write_config
from smapflow import InputError, Study, open_results
from smapflow.trajectory.observable_files import read_variables
from systems import EXAMPLE, PDB, example_frames, write_frames

QUIETLY = {"preset": "quick", "progress": False, "cores": 1, "landscape": False}
HEADER = "#! FIELDS time d1 phi\n#! SET min_phi -pi\n#! SET max_phi pi\n"
XVG = '@ xaxis label "Time (ns)"\n@ yaxis label "Angle (degrees)"\n0.0 -170.5\n0.1 175.5\n0.2 9.5\n'


def components(study):
    study.smap([0, 1, 2])
    table = study.results.table("mappings/frames")
    return table, table.filter(like="observable").to_numpy()


def standardised(values):
    return (values - values.mean(axis=0)) / np.sqrt(values.var(axis=0).sum())


def colvar(times):
    return HEADER + "".join(f" {t:f} {np.sqrt(t):f} {np.sin(t) * np.pi:f}\n" for t in times)


@pytest.fixture(scope="module")
def chain():
    return oracle.folded_chain(150, 14, np.random.default_rng(0), noise=0.2)


@pytest.fixture(scope="module")
def trajectory(tmp_path_factory):
    """60 frames, 10 ps apart."""
    return write_frames(tmp_path_factory.mktemp("observables") / "run.xtc", example_frames(60))


def test_a_restarted_colvar_is_joined_by_time_and_its_angle_is_a_circle(trajectory, tmp_path):
    overwritten = HEADER + "".join(f" {t}.0 99.0 0.0\n" for t in range(300, 350, 5))
    parts = colvar(range(0, 300, 5)), overwritten, colvar(range(300, 600, 5))
    (tmp_path / "COLVAR").write_text("".join(parts))
    observable = {"files": tmp_path / "COLVAR", "columns": ["d1", "phi"]}
    table, values = components(Study(PDB, trajectory, observable=observable, **QUIETLY))
    times = table["time_ps"].to_numpy()[:, None]
    phi = np.sin(times) * np.pi
    expected = [standardised(np.sqrt(times)), standardised(np.hstack([np.cos(phi), np.sin(phi)]))]
    np.testing.assert_allclose(values, np.hstack(expected) / np.sqrt(2), atol=1e-5)


@pytest.mark.parametrize(
    ("text", "period", "second_time"),
    [
        (XVG, 360, 100),
        ("frame,psi (rad)\n0,0.5\n1,0.2\n2,0.4\n", 2 * np.pi, None),
        ("#! FIELDS time x\n#! SET min_x 0\n#! SET max_x 2pi\n0.0 1.5\n2.0 0.5\n", 2 * np.pi, 2),
        ("Time (ps),Temperature (K)\n0.0,300.5\n4.0,299.5\n", None, 4),
    ],
)
def test_the_only_column_needs_no_name(tmp_path, text, period, second_time):
    (tmp_path / "values").write_text(text)
    (variable,), times = read_variables(str(tmp_path / "values"), [])
    assert variable.period == period
    assert (None if times is None else times[1]) == second_time


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        (colvar(range(0, 600, 10)), [], "2 columns of values.*'d1', 'phi'"),
        (colvar(range(0, 600, 10)), ["d2"], "no column 'd2'"),
        (colvar(range(0, 600, 20)), ["d1"], "no value for 30 of the 60 frames"),
        (colvar(range(0, 600, 10)).replace("3.162278", "nan"), ["d1"], "value 2 of 'd1'"),
        (colvar([0, 10]) + "#! FIELDS time phi d1\n 20.0 0.1 0.2\n", ["d1"], "changes its FIELDS"),
        ("size\n" + "0.1\n" * 60, [], "size is 0.1 in every frame"),
    ],
    ids=range(6),
)
def test_files_that_cannot_serve(trajectory, tmp_path, text, columns, message):
    (tmp_path / "COLVAR").write_text(text)
    observable = {"files": tmp_path / "COLVAR", "columns": columns}
    with pytest.raises(InputError, match=message):
        Study(PDB, trajectory, observable=observable, **QUIETLY).smap([0, 1, 2])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"observable": np.arange(7.0)}, r"\(7,\).* 150 frames"),
        ({"observable": [[1.0, 2.0], [3.0]]}, "not an array of numbers"),
        ({"observable": np.r_[np.arange(149), np.nan]}, "not finite in frame 149"),
        ({"observable": "structure", "energies": np.arange(150)}, "either"),
        ({"energies": np.arange(150)}, "lacks `temperature`"),
    ],
)
def test_arrays_that_cannot_serve(chain, keys, message):
    with pytest.raises(InputError, match=message):
        Study.from_arrays(chain, **keys, **QUIETLY)


def test_the_landscape_alone_asks_for_a_temperature():
    assert system_settings(observable="structure", temperature=None, landscape=False).mappings
    with pytest.raises(InputError, match="or set `landscape: false`"):
        system_settings(observable="structure", temperature=None)


def test_smap_is_the_unexplained_share_whatever_the_units(chain):
    values = np.random.default_rng(1).normal(size=(150, 2)) + chain[:, 0, :2]
    keys = {"clusters": [6], "holdout": 0, **QUIETLY}
    study = Study.from_arrays(chain, observable=values * [1e-3, 50] + 7, **keys)
    tree = linkage(squareform(oracle.rmsd_matrix(chain[:, [1, 5, 8, 12]])), "average")
    labels = fcluster(tree, 6, "maxclust")
    within = sum((labels == c).mean() * values[labels == c].var(axis=0) for c in set(labels))
    assert study.smap([1, 5, 8, 12]) == pytest.approx((within / values.var(axis=0)).mean())


def test_many_variables_become_their_principal_components(chain):
    rng = np.random.default_rng(2)
    values = rng.normal(size=(150, 3)) @ rng.normal(size=(3, 40))
    _, found = components(Study.from_arrays(chain, observable=values, holdout=0, **QUIETLY))
    variances = np.linalg.eigvalsh(np.corrcoef(values.T))[::-1][:3]
    np.testing.assert_allclose(found.var(axis=0), variances / 40)


def test_the_structure_is_its_principal_components_on_the_searched_frames(chain):
    table, found = components(Study.from_arrays(chain, observable="structure", **QUIETLY))
    searched = (table["use"] == "searched").to_numpy()
    frames = mdtraj.Trajectory(chain[table["frame"]].astype(np.float32), None)
    mean = frames.superpose(frames).xyz[searched].mean(axis=0)
    rows = frames.superpose(mdtraj.Trajectory(mean[None], None)).xyz.reshape(len(found), -1)
    _, singular, axes = np.linalg.svd(rows[searched] - rows[searched].mean(axis=0))
    count = np.searchsorted(np.cumsum(singular**2) / np.sum(singular**2), 0.8) + 1
    np.testing.assert_allclose(abs(found), abs(standardised(rows @ axes[:count].T)), atol=1e-3)


def test_a_planted_motion_is_found_and_validated_among_independent_frames():
    rng = np.random.default_rng(3)
    frames = 2 * oracle.flexible_chain(1, 20, rng) + rng.normal(0, 0.3, (240, 20, 3))
    push = rng.normal(size=240)
    frames[:, 11, 0] += push
    angle = np.column_stack([np.cos(push), np.sin(push)])
    keys = {"sites": 4, "random_mappings": 100, **QUIETLY}
    study = Study.from_arrays(oracle.tumbled(frames, rng), observable=angle, **keys)
    effects = study.effects()
    assert effects["effect"].idxmax() == 11 and effects["significant"][11]
    assert study.validate(study.search(runs=4, steps=100).mappings).validated


@pytest.fixture(scope="module")
def switching():
    """Atom 5 switches rarely between two places, while atom 9 shakes further at every frame."""
    rng = np.random.default_rng(4)
    state = np.cumsum(rng.random(1500) < 0.02) % 2
    frames = 2 * oracle.flexible_chain(1, 12, rng) + rng.normal(0, 0.1, (1500, 12, 3))
    frames[:, 5, 0] += 3 * state
    frames[:, 9] += rng.normal(0, 1.2, (1500, 3))
    return frames, state


def test_the_slow_observable_is_the_slow_motion_and_not_the_large_one(switching):
    frames, state = switching
    table, found = components(Study.from_arrays(frames, observable="slow", **QUIETLY))
    assert abs(np.corrcoef(found[:, 0], state[table["frame"]])[0, 1]) > 0.95
    assert found[:, 0].var() > 0.8


@pytest.mark.parametrize("kind", ["structure", "slow"])
def test_held_out_frames_do_not_shape_the_observable(switching, kind):
    frames, found = switching[0].copy(), []
    keys = {"runs": np.arange(1500) // 500, "frames": 100, "observable": kind, **QUIETLY}
    for _ in range(2):
        table, values = components(Study.from_arrays(frames, **keys))
        found.append(standardised(values[table["use"] == "searched"]))
        frames[1000:, 2] += frames[1000:, 5] - frames[1000:, 4]
    np.testing.assert_allclose(*found, atol=1e-4)


def test_independent_frames_have_no_slow_motions(switching):
    shuffled = np.random.default_rng(5).permutation(switching[0])
    with pytest.raises(InputError, match="no slow motions"):
        Study.from_arrays(shuffled, observable="slow", **QUIETLY).smap([0, 1, 2])


def test_a_run_without_energies_stops_before_training_and_an_observable_serves(tmp_path):
    heavy = mdtraj.load(EXAMPLE / "run1.xtc", top=PDB)[::2]
    heavy = heavy.atom_slice(heavy.topology.select("not element H"))
    heavy[0].save(tmp_path / "heavy.pdb")
    heavy.save(tmp_path / "heavy.xtc")
    files = {"topology": "heavy.pdb", "trajectories": "heavy.xtc", "stride": 1}
    write_config(tmp_path, SMALL | files, device="cpu")
    assert "energies" not in planned_jobs(tmp_path, "landscape")
    until_trained = ["--cores", "1", "--keep-going", "--until", "train_encoder"]
    assert "observable" in run(tmp_path, *until_trained, succeeds=False)
    assert not (tmp_path / "results/p/logs/train_encoder.log").exists()

    measure_only = {"observable": "structure", "temperature": None, "annealing": False}
    write_config(tmp_path, MAPPINGS_ONLY | files | measure_only | {"compare": {"cb": "name CB"}})
    run(tmp_path, "mappings", "--cores", "1")
    mappings = open_results(tmp_path / "results/p").mappings
    assert (
        mappings.summary.quantity == "observable" and "of the variance" in mappings.summary.energy
    )
    assert 0 < mappings.compared.set_index("name")["smap"]["cb"] < 1
    assert mappings.norms["name"].tolist() == ["cb"] and len(mappings.norms_frames) == 250
