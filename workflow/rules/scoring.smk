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
    priority: 2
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
    wildcard_constraints:
        system=one_of(name for name in SYSTEMS if not SYSTEMS[name].observable),
    priority: 2
    conda:
        TRAJECTORY
    threads: 4
    script:
        STEP


rule observe:
    input:
        rules.energies.input,
    output:
        rules.energies.output,
    wildcard_constraints:
        system=one_of(name for name in SYSTEMS if SYSTEMS[name].observable),
    priority: 2
    conda:
        TRAJECTORY
    script:
        STEP


# Holds the encoder back until the energies are there, so that a run without any stops before it
# trains. As the encoder's own input, they would have it trained again for each change of target.
rule allow_training:
    input:
        energies_to_wait_for,
    output:
        touch(MAY_TRAIN),
    localrule: True


SCORER = [*rules.make_whole.output, *rules.energies.output]


rule label_random:
    input:
        SCORER,
        rules.define_space.output,
    output:
        files("work/{size}", "random-{shard}.npz"),
    priority: 1
    conda:
        ENTROPY
    script:
        STEP


RANDOM = of_system(lambda system: each(rules.label_random.output, shard=settings.shards(system)))
