"""Ordinary files open whole, and only real time stamps count."""

import bz2
import gzip
import shutil
from pathlib import Path

import MDAnalysis
import mdtraj
import numpy as np
import pytest
from MDAnalysis.lib.distances import apply_PBC
from openmm import app, unit

from smapflow import InputError
from smapflow.trajectory.gromacs import included_files
from smapflow.trajectory.reading import count_frames
from smapflow.trajectory.topology import read_topology
from systems import PDB, centred, example_frames, prepared, write_frames

FRAMES = example_frames(6)
PROTEIN = read_topology(PDB).protein
HEAVY = FRAMES[:, PROTEIN.is_heavy]
TIMES = 20.0 * np.arange(6)


def saved(path, frames=FRAMES, times=TIMES, box=None):
    """Written by mdtraj, or by MDAnalysis if it alone can."""
    if path.suffix == ".h5md":
        xtc = write_frames(path.with_suffix(".xtc"), frames, times, box)
        MDAnalysis.Universe(PDB, xtc).atoms.write(path, frames="all")
        return path
    cell = [np.tile(each, (len(frames), 1)) for each in (box[:3], box[3:])] if box else None
    trajectory = mdtraj.Trajectory(frames / 10, mdtraj.load(PDB).topology, times)
    if cell:
        trajectory.unitcell_lengths, trajectory.unitcell_angles = cell[0] / 10, cell[1]
    trajectory.save(str(path))
    return path


def packed(path, ending):
    target = path.with_name(path.name + ending)
    target.write_bytes({".gz": gzip, ".bz2": bz2}[ending].compress(path.read_bytes()))
    return target


@pytest.mark.parametrize("packing", ["", ".gz", ".bz2"])
@pytest.mark.parametrize("ending", ["gro", "pdb", "cif", "h5", "h5md", "xtc", "dcd", "nc", "mdcrd"])
def test_every_frame_is_read_with_its_box(tmp_path, ending, packing):
    box = [40, 42, 44, 90, 90, 90]
    split = np.array([apply_PBC(frame, box) for frame in centred(FRAMES)])
    path = saved(tmp_path / f"run.{ending}", split, box=box)
    path = packed(path, packing) if packing else path
    result, coordinates = prepared(tmp_path, PDB, path)
    np.testing.assert_allclose(centred(coordinates), centred(HEAVY), atol=0.02)
    has_times = ending in ("gro", "h5", "h5md", "xtc", "nc")
    np.testing.assert_allclose(result.frames.times, TIMES if has_times else np.nan)
    assert count_frames(str(path), len(PROTEIN)) == 6
    assert not any("cut-off" in note for note in result.notes)


@pytest.mark.parametrize("packing", ["", ".gz", ".bz2"])
@pytest.mark.parametrize("ending", ["gro", "pdb", "cif", "h5"])
def test_a_trajectory_with_names_is_its_own_topology(tmp_path, ending, packing):
    path = saved(tmp_path / f"run.{ending}")
    path = packed(path, packing) if packing else path
    result, coordinates = prepared(tmp_path, path, path)
    np.testing.assert_allclose(coordinates, HEAVY, atol=0.011)
    np.testing.assert_array_equal(result.protein.bonds, PROTEIN.bonds)
    assert [result.protein.label(atom) for atom in (0, 137)] == ["A:GLY1:N", PROTEIN.label(137)]


@pytest.mark.parametrize(
    ("before", "after"), [("", "END\n"), ("", "TER\nENDMDL\n"), ("MODEL 1\n", "ENDMDL\nEND\n")]
)
def test_the_frames_of_a_pdb_need_no_model_records(tmp_path, before, after):
    models = [PROTEIN.pdb(frame).removesuffix("END\n") for frame in FRAMES]
    path = tmp_path / "vmd.pdb"
    path.write_text("".join(before + model + after for model in models))
    np.testing.assert_allclose(prepared(tmp_path, path, path)[1], HEAVY, atol=1e-3)


@pytest.mark.parametrize(
    ("content", "name"),
    [("mdcrd", "a.crd"), ("mdcrd", "a.x"), ("nc", "a.mdcrd"), ("nc", "a.trj"), ("h5md", "a.h5")],
)
def test_the_content_tells_formats_that_share_an_ending(tmp_path, content, name):
    path = saved(tmp_path / f"run.{content}").rename(tmp_path / name)
    np.testing.assert_allclose(prepared(tmp_path, PDB, path)[1], HEAVY, atol=2e-3)


@pytest.mark.parametrize("box", [None, [40, 42, 44, 90, 90, 90]])
def test_amber_text_may_hold_one_frame_or_the_heavy_atoms(tmp_path, box):
    path = saved(tmp_path / "one.mdcrd", FRAMES[:1], TIMES[:1], box)
    np.testing.assert_allclose(prepared(tmp_path, PDB, path)[1], HEAVY[:1], atol=2e-3)
    mdtraj.load(PDB).atom_slice(np.flatnonzero(PROTEIN.is_heavy))[[0, 0]].save(str(path))
    assert prepared(tmp_path, PDB, path)[1].shape == (2, 77, 3)


def test_amber_text_takes_its_box_angles_from_the_parm7(tmp_path, reference):
    folder, box = reference / "field" / "amber_endings", [60, 60, 60, *[109.4712] * 3]
    lines = (folder / "ache.prmtop").read_text().splitlines(keepends=True)
    with_ifbox = next(n for n, line in enumerate(lines) if "POINTERS" in line) + 4
    lines[with_ifbox] = f"{lines[with_ifbox][:56]}{2:8d}{lines[with_ifbox][64:]}"
    dimensions = "".join(f"{number:16.8E}" for number in box[::-1][2:])
    lines.append(f"%FLAG BOX_DIMENSIONS\n%FORMAT(5E16.8)\n{dimensions}\n")
    (tmp_path / "a.parm7").write_text("".join(lines))
    whole = centred(mdtraj.load_mdcrd(folder / "text.crd", folder / "ache.prmtop").xyz * 10)
    with mdtraj.formats.MDCRDTrajectoryFile(str(tmp_path / "a.mdcrd"), mode="w") as file:
        file.write(np.array([apply_PBC(frame, box) for frame in whole]), np.full((11, 3), 60.0))
    result, coordinates = prepared(tmp_path, tmp_path / "a.parm7", tmp_path / "a.mdcrd")
    np.testing.assert_allclose(
        centred(coordinates), centred(whole[:, result.protein.is_heavy]), atol=5e-3
    )


def test_the_numbers_of_amber_text_may_run_together(tmp_path):
    path = saved(tmp_path / "far.mdcrd", FRAMES - 500)
    np.testing.assert_allclose(prepared(tmp_path, PDB, path)[1], HEAVY - 500, atol=2e-3)


@pytest.mark.parametrize("ending", ["mdcrd", "gro"])
@pytest.mark.parametrize("box", [None, [40, 42, 44, 90, 90, 90]])
@pytest.mark.parametrize("missing", [3, 30, 1000, -20])
def test_cut_off_text_is_reported(tmp_path, ending, box, missing):
    five = saved(tmp_path / f"five.{ending}", FRAMES[:5], TIMES[:5], box).stat().st_size
    path = saved(tmp_path / f"six.{ending}", box=box)
    path.write_bytes(path.read_bytes()[: -missing if missing > 0 else five - missing])
    result, coordinates = prepared(tmp_path, PDB, path)
    np.testing.assert_allclose(coordinates, HEAVY[:5], atol=0.011)
    assert any("cut-off frame" in note for note in result.notes)


@pytest.mark.parametrize("ending", ["gro", "pdb"])
def test_a_frame_that_lacks_an_atom_is_damage(tmp_path, ending):
    path = saved(tmp_path / f"run.{ending}")
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[:350] + lines[351:]))
    with pytest.raises(InputError, match="damaged at frame 2 of 6"):
        prepared(tmp_path, PDB, path)


@pytest.mark.parametrize("ending", ["gro", "pdb", "cif", "h5", "h5md", "mdcrd", "xtc.gz"])
@pytest.mark.parametrize("content", [b"", b"neither one nor the other\n" * 20])
def test_unreadable_files_give_a_sentence(tmp_path, ending, content):
    path = tmp_path / f"run.{ending}"
    path.write_bytes(content)
    for topology in (PDB, path):
        with pytest.raises(InputError, match=rf"run\.{ending} ") as refusal:
            prepared(tmp_path, topology, path)
        assert "/input" not in str(refusal.value)


@pytest.mark.parametrize("ending", ["xtc", "dcd", "nc", "h5md"])
def test_a_topology_without_names_gives_a_sentence(tmp_path, ending):
    with pytest.raises(InputError, match=rf"run\.{ending} has no atom names"):
        read_topology(saved(tmp_path / f"run.{ending}"))


@pytest.mark.parametrize("ending", ["dcd", "xtc", "trr", "nc", "h5", "gro"])
def test_the_frame_numbers_of_mdtraj_are_no_times(tmp_path, ending):
    path = saved(tmp_path / f"run.{ending}", times=None)
    assert np.isnan(prepared(tmp_path, PDB, path)[0].frames.times).all()
    np.testing.assert_allclose(
        prepared(tmp_path, PDB, path, timestep="20 ps")[0].frames.times, TIMES
    )


@pytest.mark.parametrize("ending", ["dcd", "xtc", "trr", "nc"])
@pytest.mark.parametrize("origin", ["memory", "dcd"])
def test_the_default_step_of_mdanalysis_is_no_time(tmp_path, ending, origin):
    frames = FRAMES if origin == "memory" else saved(tmp_path / "origin.dcd")
    MDAnalysis.Universe(PDB, frames).atoms.write(tmp_path / f"run.{ending}", frames="all")
    result, coordinates = prepared(tmp_path, PDB, tmp_path / f"run.{ending}")
    assert len(coordinates) == 6
    assert np.isnan(result.frames.times).all()


@pytest.mark.parametrize("ending", ["dcd", "xtc"])
def test_an_engine_may_really_save_a_frame_every_picosecond(tmp_path, ending):
    path, topology = tmp_path / f"run.{ending}", app.PDBFile(str(PDB)).topology
    with path.open("wb") as file:
        kind, target = (app.DCDFile, file) if ending == "dcd" else (app.XTCFile, str(path))
        writer = kind(target, topology, 2 * unit.femtosecond, firstStep=0, interval=500)
        for frame in FRAMES:
            writer.writeModel(frame * unit.angstrom)
    np.testing.assert_allclose(prepared(tmp_path, PDB, path)[0].frames.times, range(6), atol=1e-5)


def test_a_part_with_made_up_stamps_does_not_join_a_real_clock(tmp_path):
    parts = [saved(tmp_path / "real.xtc"), saved(tmp_path / "counted.dcd", FRAMES[::-1] + 1)]
    with pytest.raises(InputError, match=r"counted\.dcd: .* Set `timestep`"):
        prepared(tmp_path, PDB, parts)


@pytest.mark.parametrize(
    ("folder", "topology", "trajectory", "heavy_atoms", "frames"),
    [
        ("gro_trajectory", "p.gro", "traj.gro", 230, 12),
        ("amber_endings", "ache.prmtop", "text.crd", 133, 11),
        ("amber_endings", "ache.prmtop", "binary.mdcrd", 133, 11),
        ("chamber_parm7", "ala3.parm7", "r.nc", 16, 4),
        ("mmcif_h5md", "ala2.cif", "run.dcd", 10, 10),
        ("drude_psf", "ala3.psf.gz", "r.dcd", 16, 3),
        ("start_clash_tpr", "em.tpr", "md.xtc", 230, 12),
        ("top_virtual_hydrogens", "topol.top", "md.xtc", 230, 12),
    ],
)
@pytest.mark.parametrize("packing", ["", ".gz", ".bz2"])
def test_files_from_the_field(
    tmp_path, reference, folder, topology, trajectory, heavy_atoms, frames, packing
):
    copy = shutil.copytree(
        reference / "field" / folder, tmp_path / "copy", copy_function=shutil.copyfile
    )
    copy.chmod(0o700)
    paths = [copy / topology, copy / trajectory]
    if packing:
        paths = [path if path.suffix == ".gz" else packed(path, packing) for path in paths]
    assert prepared(tmp_path, *paths)[1].shape == (frames, heavy_atoms, 3)


def test_a_top_finds_its_includes_in_gmxdata(tmp_path, reference, monkeypatch):
    folder = reference / "field" / "top_gmxdata"
    paths = folder / "topol.top", folder / "md.xtc"
    monkeypatch.setenv("GMXDATA", str(tmp_path))
    with pytest.raises(InputError, match=r"amber99sb-ildn\.ff/forcefield\.itp.*GMXDATA"):
        prepared(tmp_path, *paths)
    monkeypatch.setenv("GMXDATA", str(folder / "gmxdata"))
    result, coordinates = prepared(tmp_path, *paths)
    assert coordinates.shape == (12, 230, 3)
    names = ["topol.top", "forcefield.itp", "ffnonbonded.itp", "ffbonded.itp", "md.xtc"]
    assert [Path(file).name for file in result.files_read] == names


def test_includes_are_followed_to_any_depth_and_once(tmp_path):
    (tmp_path / "ff").mkdir()
    (tmp_path / "a.top").write_text('#include "ff/b.itp"\n; #include "d.itp"\n#include "no.itp"\n')
    (tmp_path / "ff/b.itp").write_text('#ifdef X\n  #include "c.itp"\n#endif\n')
    (tmp_path / "ff/c.itp").write_text('#include "b.itp"\n')
    (tmp_path / "d.itp").touch()
    assert included_files(tmp_path / "a.top") == [str(tmp_path / f"ff/{n}.itp") for n in "bc"]
