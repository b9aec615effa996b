include: "scoring.smk"
include: "search.smk"


rule validate:
    input:
        SCORER,
        rules.define_space.output,
        RANDOM,
        found_by(),
    output:
        files("work/{size}", "optimised.npz summary.json"),
    conda:
        ENTROPY
    script:
        STEP


rule effects:
    input:
        SCORER,
        of_main(rules.define_space.output),
    output:
        files("mappings", "effects_atoms.tsv effects_residues.tsv effects.pdb"),
        files("work", "effects.npz effects.json"),
    priority: 1
    conda:
        ENTROPY
    script:
        STEP


rule select_compared:
    input:
        rules.make_whole.output,
        rules.choose_frames.output,
        of_main(rules.define_space.output),
    output:
        files("work", "compared.json"),
    priority: 1
    localrule: True
    conda:
        TRAJECTORY
    script:
        STEP


rule compare:
    input:
        SCORER,
        of_main(rules.define_space.output),
        RANDOM,
        rules.select_compared.output,
    output:
        files("mappings", "compared.tsv"),
        files("work", "compared_scores.json"),
    conda:
        ENTROPY
    script:
        STEP


rule summarise_mappings:
    input:
        SCORER,
        of_main(rules.define_space.output),
        RANDOM,
        rules.effects.output,
        rules.compare.output,
        of_system(lambda system: each(rules.validate.output, size=settings.sizes(system))),
    output:
        files("mappings", "summary.json random.tsv scan.tsv energy_terms.tsv"),
        files("mappings", "view.pml view.cxc plumed.dat"),
    localrule: True
    conda:
        ENTROPY
    script:
        STEP


rule summarise_search:
    input:
        ATOMS,
        of_main(rules.define_space.output),
        RANDOM,
        found_by("annealing"),
        of_main(rules.validate.output),
    output:
        files("mappings", "optimised.tsv annealing.tsv distances.tsv"),
        files("mappings", "conservation_atoms.tsv conservation_residues.tsv conservation.pdb"),
    localrule: True
    conda:
        ENTROPY
    script:
        STEP


rule export_best:
    input:
        rules.make_whole.output,
        of_main(rules.validate.output),
    output:
        files("mappings", "best.txt best.ndx best.pdb best.xtc"),
    conda:
        TRAJECTORY
    script:
        STEP


include: "geometry.smk"


PRODUCTS["mappings"] = lambda system: [
    *when(True, rules.effects, rules.compare, rules.summarise_mappings),
    *when(settings.searches(system), rules.summarise_search, rules.export_best),
    *when(settings.searches(system) or system.compare, rules.measure_geometry),
]


rule mappings:
    input:
        products("mappings"),
