# It stands in for `make_whole`, so that the landscape's rules serve a comparison as they are.
rule match_atoms:
    input:
        of_both(rules.make_whole.output),
    output:
        ATOMS,
        files("prepared", "coordinates.npy frames.npz"),
        files("work", "all_atoms.npz hydrogens.npy matching.npz"),
        "results/{system}/unmatched.tsv",
    wildcard_constraints:
        system=one_of(COMPARISONS),
    conda:
        TRAJECTORY
    script:
        STEP


rule compare_ensembles:
    input:
        rules.match_atoms.output,
    output:
        multiext("results/{system}/differences", "_atoms.tsv", "_residues.tsv", ".pdb"),
        "results/{system}/summary.json",
        files("work", "samples_first.npz samples_second.npz"),
    conda:
        TRAJECTORY
    script:
        STEP


rule compare_effects:
    input:
        rules.match_atoms.output,
        of_both(files("mappings", "effects_atoms.tsv effects_residues.tsv")),
    output:
        multiext("results/{system}/changed_effects", "_atoms.tsv", "_residues.tsv", ".json"),
    localrule: True
    conda:
        TRAJECTORY
    script:
        STEP


rule share_states:
    input:
        rules.compare_ensembles.output,
        files("landscape", "summary.json frames.tsv"),
    output:
        "results/{system}/state_shares.tsv",
    localrule: True
    conda:
        TRAJECTORY
    script:
        STEP


PRODUCTS["comparison"] = lambda system: [
    *when(True, rules.match_atoms, rules.compare_ensembles),
    *when(all(SYSTEMS[name].mappings for name in system.comparison), rules.compare_effects),
    *when(system.landscape, rules.share_states),
]


rule comparison:
    input:
        products("comparison"),
