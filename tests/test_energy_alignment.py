"""The user's energies belong to their frames, or the run stops."""

import gzip

import numpy as np
import pytest

from smapflow import InputError
from smapflow.trajectory.energies import given_energies
from smapflow.trajectory.energy_files import read_energies
from systems import (
    EXAMPLE,
    PDB,
    energies_of,
    example_frames,
    example_universe,
    openmm_energies,
    simulated,
    write_frames,
)

FRAMES = example_frames(500, run=2)
IS_HEAVY = example_universe().atoms.elements != "H"
OPENMM = '#"Time (ps)","Potential Energy (kJ/mole)"'
TABLE = "Time (ps),Potential (kJ/mol)"
SAFE_CURE = r"\. The safe cure is to remove `energies`"


@pytest.fixture(scope="module")
def true():
    """In another force field and medium than smapflow recomputes with."""
    return openmm_energies(FRAMES, "amber99sb.xml", "amber99_obc.xml")


@pytest.fixture(scope="module")
def simulation(tmp_path_factory):
    return simulated(tmp_path_factory.mktemp("run"), PDB, EXAMPLE / "run2.xtc")


def log(path, header, times, values):
    np.savetxt(path, np.column_stack([times, values]), delimiter=",", header=header, comments="")
    return [str(path)]


def read(folder, frames, stamps, files, **window):
    trajectory = write_frames(folder / "run.xtc", frames, stamps)
    return energies_of(simulated(folder, PDB, trajectory, **window), files=[files])


@pytest.mark.parametrize(("first", "every"), [(10, 1), (1, 1), (104, 5)])
def test_a_trajectory_begun_after_openmms_log_finds_its_rows(tmp_path, true, first, every):
    files = log(tmp_path / "run.csv", OPENMM, 4 * np.arange(1, 501), true)
    frames = FRAMES[first::every]
    energies = read(tmp_path, frames, 4 * every * np.arange(1, len(frames) + 1), files, start=3)
    np.testing.assert_allclose(energies.values, true[first::every][3:])
    assert f"has row {first + 3 * every + 1}" in energies.notes[0]


def test_without_hydrogens_a_made_up_clock_is_not_trusted(tmp_path, true):
    files = log(tmp_path / "run.csv", OPENMM, 4 * np.arange(1, 501), true)
    with pytest.raises(InputError, match=r"run\.csv has 500 values.* made up .*\. Give one row"):
        read(tmp_path, FRAMES[10:, IS_HEAVY], 4 * np.arange(1, 491), files)


@pytest.mark.parametrize("atoms", [slice(None), IS_HEAVY], ids=["all atoms", "heavy atoms"])
def test_a_finer_openmm_log_that_ends_with_the_trajectory_joins(tmp_path, true, atoms):
    files = log(tmp_path / "run.csv", OPENMM, 4 * np.arange(1, 501), true)
    energies = read(tmp_path, FRAMES[4::5, atoms], 4 * np.arange(5, 501, 5), files, stop=80)
    np.testing.assert_allclose(energies.values, true[4::5][:80])


@pytest.mark.parametrize("atoms", [slice(None), IS_HEAVY], ids=["all atoms", "heavy atoms"])
def test_a_row_per_frame_overrules_openmms_clock(tmp_path, true, atoms):
    files = log(tmp_path / "run.csv", OPENMM, 4 * np.arange(5, 505), true)
    energies = read(tmp_path, FRAMES[:, atoms], 4 * np.arange(1, 501), files, start="20 ps")
    np.testing.assert_allclose(energies.values, true[4:])


def test_frames_that_mdtraj_numbered_are_not_joined_as_picoseconds(tmp_path, true):
    files = log(tmp_path / "run.csv", TABLE, np.arange(500), true)
    np.testing.assert_allclose(read(tmp_path, FRAMES[::4], np.arange(125), files).values, true[::4])
    with pytest.raises(InputError, match="made up by"):
        read(tmp_path, FRAMES[::4, IS_HEAVY], np.arange(125), files)


def test_a_shift_under_a_trusted_clock_stops(tmp_path, true):
    files = log(tmp_path / "run.csv", TABLE, 4 * np.arange(500), true)
    with pytest.raises(
        InputError, match=rf"run\.csv does not .* row 8 on, not row 1 .*{SAFE_CURE}"
    ):
        read(tmp_path, FRAMES[7:], 4 * np.arange(493), files)


def test_missing_times_offer_the_safe_cure_first(tmp_path, true):
    files = log(tmp_path / "run.csv", TABLE, 4 * np.arange(5, 505), true)
    with pytest.raises(InputError, match=f"no value for 5 .*{SAFE_CURE}") as refusal:
        read(tmp_path, FRAMES, 4 * np.arange(500), files)
    assert "`start`" not in str(refusal.value)


@pytest.mark.parametrize("shift", [1, -1, 37, 250])
def test_energies_shifted_in_order_stop(simulation, true, shift):
    with pytest.raises(InputError, match="does not belong to its frames"):
        given_energies(np.roll(true, shift), simulation, np.arange(0, 500, 5))


def test_a_row_lost_on_the_way_stops(simulation, true):
    with pytest.raises(InputError, match="from frame 372 of run 1"):
        given_energies(np.append(np.delete(true, 330), true[0]), simulation, np.arange(500))


def test_the_files_of_two_runs_cannot_be_swapped(tmp_path, true):
    runs = [write_frames(tmp_path / f"{n}.xtc", FRAMES[n : n + 200]) for n in (0, 250)]
    files = [
        log(tmp_path / f"{n}.csv", TABLE, 10 * np.arange(200), true[n : n + 200]) for n in (0, 250)
    ]
    simulation = simulated(tmp_path, PDB, *runs)
    assert "They fit their frames" in energies_of(simulation, files=files).notes[0]
    with pytest.raises(InputError, match=r"250\.csv does not belong .* given for run 2"):
        energies_of(simulation, files=files[::-1])


@pytest.mark.parametrize("files", [["amber03.xml"], ["amber19-all.xml", "implicit/gbn2.xml"]])
def test_another_force_field_or_solvent_is_confirmed(simulation, files):
    values = openmm_energies(FRAMES, *files)
    energies = given_energies(values, simulation, np.arange(500))
    np.testing.assert_array_equal(energies.values, values)
    assert "They fit their frames" in energies.notes[0]


def test_numbers_that_fit_no_alignment_pass(simulation, true):
    rng = np.random.default_rng(0)
    distance = np.linalg.norm(FRAMES[:, 20] - FRAMES[:, 100], axis=1)
    for values in [np.arange(500.0), distance, *(rng.permutation(true) for _ in range(10))]:
        energies = given_energies(values, simulation, np.arange(500))
        np.testing.assert_array_equal(energies.values, values)
    assert "nothing confirms" in energies.notes[0]


@pytest.mark.parametrize("values", [np.ones(499), np.full(500, np.nan), np.ones((500, 2))])
def test_an_array_needs_one_number_per_frame(simulation, values):
    with pytest.raises(InputError, match="given as an array"):
        given_energies(values, simulation, np.arange(500))


@pytest.mark.parametrize("case", ["openmm_clock_offset", "openmm_advice_misjoins"])
def test_openmms_own_files(reference, tmp_path, case):
    folder = reference / "field" / case
    start = "5 ps" if "advice" in case else None
    simulation = simulated(tmp_path, folder / "ala2.pdb", folder / "run.dcd", start=start)
    energies = energies_of(simulation, files=[[str(folder / "run.csv")]])
    np.testing.assert_allclose(energies.values, np.loadtxt(folder / "expected.txt"), atol=1e-3)


@pytest.mark.parametrize("name", ["run.log", "run.log.gz"])
def test_a_log_with_progress_columns_opens_packed_or_not(tmp_path, name):
    text = (
        b'#"Progress (%)"\t"Potential Energy (kJ/mole)"\t"Speed (ns/day)"\t"Time Remaining"\n'
        b"50.0%\t-32.5\t0\t--\n100.0%\t-13.75\t7.28e+03\t0:00\n"
    )
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    assert list(read_energies(str(tmp_path / name)).values) == [-32.5, -13.75]


@pytest.mark.parametrize("counter", ["", "step,"])
@pytest.mark.parametrize(
    "name",
    [
        "Kinetic Energy (kJ/mole)",
        "Kinetic En.",
        "E_kin",
        "EKtot",
        "KE",
        "Total Energy (kJ/mol)",
        "Etot",
        "TotEng",
        "totalEnergy",
        "Conserved En.",
        "LJ (SR)",
        "Coul-SR:Protein-Protein",
        "Bond",
        "Proper Dih.",
        "VDWAALS",
        "EELEC",
        "EGB",
        "Electrostatic potential energy",
    ],
)
def test_a_lone_column_of_another_quantity_must_be_asked_for(tmp_path, counter, name):
    path = tmp_path / "e.csv"
    path.write_text(f"{counter}{name}\n" + ("1,5.5\n2,4.5\n" if counter else "5.5\n4.5\n"))
    column = 1 + bool(counter)
    with pytest.raises(InputError, match=rf"e\.csv .* not the potential .*columns: \[{column}\]"):
        read_energies(str(path), "kJ/mol")
    assert list(read_energies(str(path), "kJ/mol", [column]).values) == [5.5, 4.5]


@pytest.mark.parametrize(
    "name",
    ["Total potential energy", "EPtot", "U", "protein energy", "# run with all bonds constrained"],
)
def test_a_lone_column_of_the_potential_is_taken(tmp_path, name):
    (tmp_path / "e.csv").write_text(f"{name}\n5.5\n4.5\n")
    assert list(read_energies(str(tmp_path / "e.csv"), "kJ/mol").values) == [5.5, 4.5]
