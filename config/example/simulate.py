"""Simulate the example: chignolin (GYDPETGTWG) in implicit water, four independent runs.

Amber ff14SB with the OBC2 solvent model, from an extended chain.
Needs `pip install PeptideBuilder`.
Usage: python simulate.py OUTPUT_FOLDER
"""

import io
import sys
from pathlib import Path

import openmm
import PeptideBuilder
from Bio.PDB import PDBIO
from openmm import app, unit
from openmm.app.internal.customgbforces import GBSAOBC2Force

SEQUENCE = "GYDPETGTWG"
RUNS = 4
FRAMES_PER_RUN = 500
TEMPERATURE = 340 * unit.kelvin
TIME_STEP = 4 * unit.femtoseconds
STEPS_PER_FRAME = 1_000
EQUILIBRATION_STEPS = 50_000


def extended_chain(forcefield: app.ForceField) -> app.Modeller:
    structure = PeptideBuilder.make_extended_structure(SEQUENCE)
    PeptideBuilder.add_terminal_OXT(structure)
    text = io.StringIO()
    writer = PDBIO()
    writer.set_structure(structure)
    writer.save(text)
    heavy_atoms = app.PDBFile(io.StringIO(text.getvalue()))
    peptide = app.Modeller(heavy_atoms.topology, heavy_atoms.positions)
    peptide.addHydrogens(forcefield)
    return peptide


def add_implicit_water(system: openmm.System, topology: app.Topology) -> None:
    """OpenMM's built-in OBC2 force, which on a CPU is much faster than `implicit/obc2.xml`."""
    (nonbonded,) = (f for f in system.getForces() if isinstance(f, openmm.NonbondedForce))
    water = openmm.GBSAOBCForce()
    for atom, (radius, scale) in enumerate(GBSAOBC2Force.getStandardParameters(topology)):
        water.addParticle(nonbonded.getParticleParameters(atom)[0], radius, scale)
    system.addForce(water)


def equilibrated(peptide: app.Modeller, system: openmm.System, seed: int) -> app.Simulation:
    integrator = openmm.LangevinMiddleIntegrator(TEMPERATURE, 1 / unit.picosecond, TIME_STEP)
    integrator.setRandomNumberSeed(seed)
    platform = openmm.Platform.getPlatformByName("CPU")
    simulation = app.Simulation(peptide.topology, system, integrator, platform, {"Threads": "1"})
    simulation.context.setPositions(peptide.positions)
    simulation.minimizeEnergy()
    simulation.context.setVelocitiesToTemperature(TEMPERATURE, seed)
    simulation.step(EQUILIBRATION_STEPS)
    return simulation


def main(folder: Path) -> None:
    forcefield = app.ForceField("amber14/protein.ff14SB.xml")
    peptide = extended_chain(forcefield)
    system = forcefield.createSystem(
        peptide.topology, constraints=app.HBonds, hydrogenMass=3 * unit.amu
    )
    add_implicit_water(system, peptide.topology)
    for run in range(1, RUNS + 1):
        simulation = equilibrated(peptide, system, seed=run)
        if run == 1:
            positions = simulation.context.getState(positions=True).getPositions()
            app.PDBFile.writeFile(peptide.topology, positions, str(folder / "chignolin.pdb"))
        simulation.reporters.append(app.XTCReporter(str(folder / f"run{run}.xtc"), STEPS_PER_FRAME))
        simulation.step(FRAMES_PER_RUN * STEPS_PER_FRAME)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
