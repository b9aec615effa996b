rule tica:
    input:
        rules.make_whole.output,
    output:
        files("work", "pairs.npz tica.npz tica.json"),
        files("landscape", "implied_timescales.tsv"),
    conda:
        LEARNING
    script:
        STEP


rule train_encoder:
    input:
        rules.make_whole.output,
        rules.tica.output,
    output:
        files("landscape", "encoder.pt training.tsv"),
        files("work", "embedding.npz networks.json"),
    conda:
        LEARNING_ON_GPU
    threads: threads_of("landscape")
    resources:
        gpu=GPUS,
    script:
        STEP


rule find_states:
    input:
        rules.make_whole.output,
        rules.tica.output,
        rules.train_encoder.output,
    output:
        files("landscape", "summary.json states.tsv frames.tsv free_energy.tsv"),
        files("landscape", "differences.tsv chapman_kolmogorov.tsv"),
        directory("results/{system}/landscape/states"),
    conda:
        LEARNING
    script:
        STEP


rule score_mappings_dynamics:
    input:
        rules.make_whole.output,
        rules.tica.output,
        RANDOM,
        of_main(rules.validate.output),
        rules.select_compared.output,
    output:
        files("landscape", "mappings.tsv"),
    conda:
        LEARNING
    script:
        STEP


PRODUCTS["landscape"] = lambda system: [
    *when(True, rules.tica, rules.train_encoder, rules.find_states),
    *when(system.mappings, rules.score_mappings_dynamics),
]


rule landscape:
    input:
        # The target needs no energies, so it leaves out the mappings' scores.
        [path for path in products("landscape") if not path.endswith("mappings.tsv")],
