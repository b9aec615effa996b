"""The scripts for other programs, in those programs where they are installed."""

import json
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from smapflow.files import viewers

BEST = np.arange(1, 77, 5)
EFFECTS = np.r_[np.linspace(-0.2, 0.4, 76), np.nan]


def run(program, *arguments, folder):
    if not shutil.which(program):
        pytest.skip(f"{program} is not on PATH")
    command = [program, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("best", [BEST, np.arange(2, 70), None], ids=["few", "many", "none"])
def test_pymol_colours_by_effect_and_shows_the_mapping(chignolin, tmp_path, best):
    atoms, folder = chignolin[0], tmp_path / "mon étude"
    folder.mkdir()
    (folder / "effects.pdb").write_text(atoms.pdb(b_factors=viewers.b_factors(EFFECTS)))
    (folder / "view.pml").write_text(viewers.pymol_script(atoms, best, EFFECTS))
    (tmp_path / "look.py").write_text(
        "import json\nfrom pymol import cmd\n"
        "colours, spheres = {}, []\n"
        "cmd.iterate('all', 'colours[ID] = color', space=globals())\n"
        "cmd.iterate('rep spheres', 'spheres.append(ID - 1)', space=globals())\n"
        "rgb = [cmd.get_color_tuple(colours[serial]) for serial in sorted(colours)]\n"
        "print('seen', json.dumps([rgb, sorted(spheres)]))\n"
    )
    output = run("pymol", "-cqk", folder / "view.pml", "look.py", folder=tmp_path)
    assert "Error" not in output
    colours, spheres = json.loads(re.search("^seen (.*)", output, re.MULTILINE)[1])
    red, _, blue = np.array(colours).T
    np.testing.assert_allclose(red - blue, np.nan_to_num(EFFECTS) / 0.4, atol=0.03)
    assert spheres == ([] if best is None else best.tolist())


def test_plumed_measures_the_whole_molecule_in_a_box_that_splits_it(chignolin, tmp_path):
    atoms, _, coordinates = chignolin
    frames, side = coordinates[::200][:8], 14.0
    # The last residue stands for a ligand.
    is_last = atoms.residues[atoms.bonds] == 9
    atoms = replace(atoms, bonds=atoms.bonds[is_last[:, 0] == is_last[:, 1]])
    system = np.zeros((len(frames), 140, 3))
    system[:, atoms.topology_indices] = frames % side
    with (tmp_path / "run.xyz").open("w") as file:
        for positions in system:
            np.savetxt(file, positions, "X %f %f %f", header="140\n" + f"{side} " * 3, comments="")
    (tmp_path / "plumed.dat").write_text(viewers.plumed_input(atoms, BEST))
    run("plumed", "driver", "--ixyz", "run.xyz", "--length-units", "A", folder=tmp_path)

    table = tmp_path / "mapping_distances.dat"
    numbers = np.array(re.findall(r"d(\d+)_(\d+)", table.read_text()), int)
    pairs = np.searchsorted(atoms.topology_indices, numbers - 1)
    assert len(pairs) == viewers.MOST_DISTANCES and set(pairs.ravel()) == set(BEST)
    expected = np.linalg.norm(frames[:, pairs[:, 0]] - frames[:, pairs[:, 1]], axis=2)
    assert expected.max() > side
    np.testing.assert_allclose(np.loadtxt(table)[:, 1:], expected, atol=1e-3)


def test_chimerax_gets_the_serial_numbers_of_the_structure(chignolin):
    script = viewers.chimerax_script(chignolin[0], BEST, EFFECTS)
    serials = np.array([int(line[6:11]) for line in chignolin[0].pdb().splitlines()[:-1]])
    assert list(map(int, re.findall(r"serial_number=(\d+)", script))) == serials[BEST].tolist()
    assert "range -40.0,40.0" in script


def test_names_become_no_commands(chignolin):
    atoms = chignolin[0]
    odd = replace(atoms, residue_names=np.full(len(atoms), "A\nPRINT ...;{"))
    for script in (viewers.pymol_script, viewers.chimerax_script):
        assert script(odd, BEST, EFFECTS) == script(atoms, BEST, EFFECTS)
    plain, found = (re.sub("#.*", "", viewers.plumed_input(each, BEST)) for each in (atoms, odd))
    assert found == plain
