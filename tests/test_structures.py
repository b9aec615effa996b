import MDAnalysis
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from MDAnalysis.lib.distances import apply_PBC

from smapflow import InputError
from smapflow.trajectory.chemistry import VIRTUAL, element_of
from smapflow.trajectory.selection import mapping_space, select
from smapflow.trajectory.topology import read_topology
from smapflow.trajectory.whole import Unwrapper
from systems import PDB, centred, example_frames, example_universe, prepared, write_frames

ATOM_LINES = [line for line in PDB.read_text().splitlines() if line.startswith("ATOM")]
HEAVY = np.array([line[76:78].strip() != "H" for line in ATOM_LINES])
BOXES = [[30, 32, 34, 90, 90, 90], [36, 36, 36, 60, 60, 90], [38, 38, 38, 109.47, 109.47, 109.47]]


def hetero(name, residue, number, position):
    x, y, z = position
    return (
        f"HETATM 9999 {name:<4} {residue:>3} B{number:4d}    {x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00"
    )


def position_of(line):
    return np.array([float(line[start : start + 8]) for start in (30, 38, 46)])


def topology_of(tmp_path, lines):
    (tmp_path / "edited.pdb").write_text("\n".join(lines) + "\nEND\n")
    return read_topology(tmp_path / "edited.pdb")


def test_bonds_equal_those_of_the_force_field():
    from openmm import app

    expected = {
        tuple(sorted((a.index, b.index))) for a, b in app.PDBFile(str(PDB)).topology.bonds()
    }
    assert set(map(tuple, read_topology(PDB).protein.bonds)) == expected


@pytest.mark.parametrize(
    ("name", "stated", "alone", "element"),
    [
        ("1HB", "", False, "H"),
        ("HG", "", False, "H"),
        ("HG", "Hg", False, "H"),
        ("CA", "", False, "C"),
        ("CA", "Ca", False, "C"),
        ("CD", "", False, "C"),
        ("NE2", "", False, "N"),
        ("SE", "", False, "Se"),
        ("SG", "", False, "S"),
        ("DA", "D", False, "H"),
        ("CA", "", True, "Ca"),
        ("ZN", "", True, "Zn"),
        ("SOD", "", True, "Na"),
        ("Cl-", "", True, "Cl"),
        ("N", "", True, "N"),
        ("OW", "", True, "O"),
        ("MW", "", False, VIRTUAL),
        ("MN1", "", False, VIRTUAL),
        ("MCB2", "", False, VIRTUAL),
        ("LP1", "", False, VIRTUAL),
        ("EPW", "", False, VIRTUAL),
    ],
)
def test_elements(name, stated, alone, element):
    assert element_of(name, stated, alone) == element


def test_residue_names_do_not_decide_what_is_protein(tmp_path):
    renamed = [line[:17] + "XYZ" + line[20:76] for line in ATOM_LINES]
    near = position_of(ATOM_LINES[0])
    others = [
        hetero("CA", "CA", 1, near + 1.5),
        hetero("O", "HOH", 2, near - 1.6),
        hetero("NA", "NA", 3, near + 1.9),
    ]
    others += [
        hetero(name, "SAM", 4, (60 + 1.4 * index, 0, 0))
        for index, name in enumerate(["N", "CA", "C"])
    ]
    topology = topology_of(tmp_path, renamed + others)
    np.testing.assert_array_equal(topology.protein.is_heavy, HEAVY)
    assert topology.left_out() == {"CA": 1, "HOH": 1, "NA": 1, "SAM": 1}
    assert topology.bound() == ["CA 1"]


def test_the_most_occupied_location_is_kept(tmp_path):
    index = next(index for index, line in enumerate(ATOM_LINES) if line[12:16] == " OH ")
    line = ATOM_LINES[index]
    rare = (
        line[:16]
        + "A"
        + line[17:30]
        + f"{position_of(line)[0] + 0.3:8.3f}"
        + line[38:54]
        + "  0.30"
        + line[60:]
    )
    common = line[:16] + "B" + line[17:54] + "  0.70" + line[60:]
    protein = topology_of(
        tmp_path, [*ATOM_LINES[:index], rare, common, *ATOM_LINES[index + 1 :]]
    ).protein
    np.testing.assert_allclose(
        protein.positions, [position_of(line) for line in ATOM_LINES], atol=1e-3
    )


def test_insertion_codes_keep_residues_apart(tmp_path):
    lines = [
        line[:22] + "   6A" + line[27:] if int(line[22:26]) == 7 else line for line in ATOM_LINES
    ]
    protein = topology_of(tmp_path, lines).protein
    assert len(set(protein.residues)) == 10
    assert {protein.residue_label(atom) for atom in select(protein, "resid 6A")[0]} == {"A:GLY6A"}


def test_hydrogens_listed_last_join_their_residues(tmp_path):
    lines = np.array(ATOM_LINES)
    protein = topology_of(tmp_path, [*lines[HEAVY], *lines[~HEAVY]]).protein
    np.testing.assert_array_equal(protein.residues + 1, protein.residue_numbers)


def test_a_file_without_protein_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"edited\.pdb holds no protein"):
        topology_of(tmp_path, [hetero("O", "HOH", 1, (0, 0, 0))])


@given(st.sampled_from(BOXES), st.integers(0, 2**32))
def test_a_wrapped_protein_is_made_whole(box, seed):
    protein, box = read_topology(PDB).protein, np.array(box, np.float32)
    whole = protein.positions + np.random.default_rng(seed).uniform(-50, 50, 3).astype(np.float32)
    mended = Unwrapper(protein)(apply_PBC(whole, box), box)
    np.testing.assert_allclose(centred(mended[None]), centred(whole[None]), atol=1e-3)


@pytest.mark.parametrize("box", [[70, 70, 70, 90, 90, 90], [80, 80, 80, 60, 60, 90]])
def test_the_chains_of_a_complex_share_an_image(tmp_path, box):
    one = example_universe()
    frame = one.atoms.positions
    pair = MDAnalysis.Merge(one.atoms, one.atoms)
    complex_ = np.concatenate([frame, frame + np.array([np.ptp(frame[:, 0]) + 2, 0, 0])])
    shifts = np.random.default_rng(0).uniform(0, 80, (30, 1, 3))
    wrapped = np.array([apply_PBC(complex_ + shift, box) for shift in shifts])
    pair.atoms.positions, pair.dimensions = wrapped[0], box
    pair.atoms.write(tmp_path / "pair.gro")
    result, coordinates = prepared(
        tmp_path, tmp_path / "pair.gro", write_frames(tmp_path / "pair.xtc", wrapped, box=box)
    )
    assert np.abs(centred(coordinates) - centred(complex_[None, np.tile(HEAVY, 2)])).max() < 0.02
    assert set(result.protein.chains) == {"A", "B"}
    assert len(set(result.protein.residues)) == 20


@pytest.mark.parametrize("ending", ["xtc", "trr", "dcd", "nc", "pdb", "xyz"])
@pytest.mark.parametrize("atoms", [slice(None), HEAVY], ids=["all", "heavy"])
def test_every_format_gives_the_same_frames(tmp_path, ending, atoms):
    frames = example_frames(5)
    folder = tmp_path / "mes données"
    folder.mkdir()
    path = write_frames(tmp_path / f"run.{ending}", frames[:, atoms]).rename(
        folder / f"répété 1.{ending}"
    )
    _, coordinates = prepared(tmp_path, PDB, path)
    np.testing.assert_allclose(coordinates, frames[:, HEAVY], atol=0.011)
    assert list(folder.iterdir()) == [path]


def test_a_psf_brings_bonds_and_repartitioned_masses_change_nothing(tmp_path):
    protein = read_topology(PDB).protein
    atoms = [
        f"{n + 1:8d} PROA {protein.residue_numbers[n]:<4d} {protein.residue_names[n]:<4}"
        f" {protein.names[n]:<4} X      0.000000{4.0 if protein.elements[n] == 'H' else 3.0:14.4f} "
        "          0"
        for n in range(len(protein))
    ]
    numbers = [f"{number + 1:8d}" for number in protein.bonds.ravel()]
    bonds = ["".join(numbers[start : start + 8]) for start in range(0, len(numbers), 8)]
    lines = [
        "PSF",
        "",
        "       1 !NTITLE",
        "* test",
        "",
        f"{len(atoms):8d} !NATOM",
        *atoms,
        "",
        f"{len(protein.bonds):8d} !NBOND: bonds",
        *bonds,
        "",
    ]
    (tmp_path / "p.psf").write_text("\n".join(lines))
    frames, box = example_frames(4), BOXES[1]
    wrapped = np.array([apply_PBC(frame, box) for frame in frames])
    _, coordinates = prepared(
        tmp_path, tmp_path / "p.psf", write_frames(tmp_path / "p.dcd", wrapped, box=box)
    )
    np.testing.assert_allclose(centred(coordinates), centred(frames[:, HEAVY]), atol=1e-3)


def test_frames_that_do_not_fit_are_refused_with_the_cause(tmp_path):
    frames = example_frames(5)
    broken = frames.copy()
    broken[3, 20] += 4
    split = np.array([apply_PBC(frame - frame.mean(axis=0), BOXES[0]) for frame in frames])
    for given_frames, message in [
        (frames[:, 1:], "has 137 atoms, but .* has 138 in the whole system, 77 in the heavy atoms"),
        (frames[:, ::-1], "not in the order of"),
        (broken, "frame 3: .* The frame is broken"),
        (split, "no box to join it by"),
    ]:
        with pytest.raises(InputError, match=message):
            prepared(tmp_path, PDB, write_frames(tmp_path / "bad.trr", given_frames))
        assert not list(tmp_path.glob("*.npy"))


def test_selections_set_the_space_and_its_default_size(chignolin):
    protein = chignolin[0]
    space = mapping_space(protein, "protein and resid 3-8", "resid 1 and (backbone)", None)
    assert space.sites == 6
    assert set(protein.residue_numbers[space.candidates]) == set(range(3, 9))
    assert list(protein.names[space.forced]) == ["N", "CA", "C", "O"]


@pytest.mark.parametrize(
    ("selection", "sites", "message"),
    [
        ("resid 99", 3, "matches no heavy atom"),
        ("rezid 3", 3, "neither a file nor"),
        (None, 78, "there are 77"),
        (None, 77, "nothing to search"),
    ],
)
def test_impossible_spaces_are_refused(chignolin, selection, sites, message):
    with pytest.raises(InputError, match=message):
        mapping_space(chignolin[0], selection, None, sites)
