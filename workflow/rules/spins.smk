rule read_spins:
    output:
        ATOMS,
        files("work", "spins.npz"),
    wildcard_constraints:
        system=one_of(SPINS),
    conda:
        TRAJECTORY
    script:
        STEP


rule search_spins:
    input:
        rules.read_spins.output,
    output:
        files("work/{size}", "spin_space.npz random_spins.npz found_spins.npz"),
    wildcard_constraints:
        system=one_of(SPINS),
    conda:
        TRAJECTORY
    script:
        STEP


rule summarise_spins:
    input:
        rules.read_spins.output,
        of_system(lambda system: each(rules.search_spins.output, size=settings.sizes(system))),
    output:
        files("mappings", "summary.json random.tsv scan.tsv compared.tsv"),
    wildcard_constraints:
        system=one_of(SPINS),
    conda:
        TRAJECTORY
    script:
        STEP


rule export_spins:
    input:
        ATOMS,
        of_main(rules.search_spins.output),
    output:
        files("mappings", "optimised.tsv conservation_atoms.tsv best.txt"),
    wildcard_constraints:
        system=one_of(SPINS),
    localrule: True
    conda:
        TRAJECTORY
    script:
        STEP


PRODUCTS["spins"] = lambda system: [
    *when(True, rules.summarise_spins),
    *when(system.annealing, rules.export_spins),
]


rule spins:
    input:
        products("spins"),
