ATOMS = files("prepared", "protein.npz protein.pdb atoms.tsv summary.json")


rule make_whole:
    output:
        ATOMS,
        files("prepared", "coordinates.npy frames.npz"),
        files("work", "all_atoms.npz hydrogens.npy"),
    wildcard_constraints:
        system=one_of(SIMULATED),
    conda:
        TRAJECTORY
    script:
        STEP


rule prepare_structure:
    output:
        ATOMS,
    wildcard_constraints:
        system=one_of(LABELLED),
    localrule: True
    conda:
        TRAJECTORY
    script:
        STEP


PRODUCTS["prepare"] = lambda system: ATOMS


rule prepare:
    input:
        products("prepare"),
