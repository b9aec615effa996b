from smapflow.surrogate.further_labels import further_shards

LABELS = files("work", "labels.npz label_space.npz")


rule label_further:
    input:
        SCORER,
        of_main(rules.define_space.output),
    output:
        files("work", "further-{shard}.npz"),
    conda:
        ENTROPY
    script:
        STEP


rule collect_labels:
    input:
        SCORER,
        of_main(rules.define_space.output),
        RANDOM,
        of_system(lambda system: each(rules.label_further.output, shard=further_shards(system))),
        found_by("annealing"),
    output:
        LABELS,
    wildcard_constraints:
        system=one_of(SIMULATED),
    conda:
        ENTROPY
    script:
        STEP


rule read_labels:
    input:
        ATOMS,
    output:
        LABELS,
    wildcard_constraints:
        system=one_of(LABELLED),
    localrule: True
    conda:
        TRAJECTORY
    script:
        STEP


rule train:
    input:
        ATOMS,
        LABELS,
    output:
        files("surrogate/models", "{model}.pt {model}.tsv"),
        files("work", "predictions-{model}.npz"),
    conda:
        LEARNING_ON_GPU
    threads: threads_of("surrogate")
    resources:
        gpu=GPUS,
    script:
        STEP


rule evaluate:
    input:
        LABELS,
        of_system(lambda system: each(rules.train.output, model=settings.models(system))),
    output:
        files("surrogate", "model.pt summary.json predictions.tsv"),
    conda:
        ENTROPY
    script:
        STEP


rule density_of_states:
    input:
        LABELS,
        rules.evaluate.output,
    output:
        files("surrogate", "density.tsv density.json"),
        files("work", "density_samples.npz"),
    conda:
        LEARNING_ON_GPU
    threads: threads_of("surrogate")
    resources:
        gpu=GPUS,
    script:
        STEP


rule rescore_bins:
    input:
        SCORER,
        RANDOM,
        rules.density_of_states.output,
    output:
        files("surrogate", "rescored.tsv rescored.json"),
    conda:
        ENTROPY
    script:
        STEP


rule summarise_guided:
    input:
        SCORER,
        RANDOM,
        found_by("guided"),
    output:
        files("surrogate", "guided.tsv guided.json"),
    conda:
        ENTROPY
    script:
        STEP


PRODUCTS["surrogate"] = lambda system: [
    *rules.evaluate.output,
    *each(rules.train.output, model=settings.models(system)),
    *when(system.explore, rules.density_of_states),
    *when(system.explore and system.mappings, rules.rescore_bins),
    *when("guided" in settings.searches(system), rules.summarise_guided),
]


rule surrogate:
    input:
        products("surrogate"),
