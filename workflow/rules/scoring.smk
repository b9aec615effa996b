rule define_space:
    input:
        ATOMS,
    output:
        files("work/{size}", "space.npz"),
    priority: 1
    localrule: True
    conda:
        TRAJECTORY
    script:
        STEP


rule choose_frames:
    input:
        rules.make_whole.output,
    output:
        files("work", "wanted.npz"),
    conda:
        ENTROPY
    script:
        STEP


rule energies:
    input:
        rules.make_whole.output,
        rules.choose_frames.output,
    output:
        files("work", "energies.npz sample.npz"),
        files("mappings", "frames.tsv"),
    conda:
        TRAJECTORY
    threads: 4
    script:
        STEP


SCORER = [*rules.make_whole.output, *rules.energies.output]


rule label_random:
    input:
        SCORER,
        rules.define_space.output,
    output:
        files("work/{size}", "random-{shard}.npz"),
    conda:
        ENTROPY
    script:
        STEP


RANDOM = of_system(lambda system: each(rules.label_random.output, shard=settings.shards(system)))
