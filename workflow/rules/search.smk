rule anneal:
    input:
        SCORER,
        rules.define_space.output,
    output:
        files("work/{size}", "annealing-{run}.npz"),
    conda:
        ENTROPY
    script:
        STEP


rule guided_search:
    input:
        SCORER,
        rules.define_space.output,
        RANDOM,
    output:
        files("work/{size}", "guided-{run}.npz"),
    priority: 1  # the longest job, which the verdict waits for
    conda:
        LEARNING_ON_GPU
    resources:
        gpu=GPUS,
    script:
        STEP


found_by = lambda *methods: of_system(
    lambda system: [
        f"results/{{system}}/work/{{size}}/{method}-{run}.npz"
        for method, runs in settings.searches(system).items()
        for run in runs
        if method in methods or not methods
    ]
)
