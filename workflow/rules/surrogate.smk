rule collect_labels:
    input:
        shards=shards,
        runs=annealing_runs,
        space=of_main(rules.define_space.output.space),
    output:
        labels="results/{system}/work/labels.npz",
        space="results/{system}/work/label_space.npz",
    log:
        "results/{system}/logs/collect_labels.log",
    wildcard_constraints:
        system=one_of(SIMULATED),
    localrule: True
    conda:
        "../../envs/entropy.yaml"
    threads: 1
    resources:
        **resources_of("collect_labels"),
    params:
        code=code_digest("collect_labels"),
    script:
        "../../scripts/collect_labels.py"


rule read_labels:
    input:
        protein="results/{system}/prepared/protein.npz",
        files=label_files,
    output:
        labels="results/{system}/work/labels.npz",
        space="results/{system}/work/label_space.npz",
    log:
        "results/{system}/logs/read_labels.log",
    wildcard_constraints:
        system=one_of(LABELLED),
    localrule: True
    conda:
        "../../envs/entropy.yaml"
    threads: 1
    resources:
        **resources_of("read_labels"),
    params:
        labels=setting("labels"),
        code=code_digest("read_labels"),
    script:
        "../../scripts/read_labels.py"


rule train:
    input:
        protein="results/{system}/prepared/protein.npz",
        labels="results/{system}/work/labels.npz",
    output:
        model="results/{system}/surrogate/models/{model}.pt",
        history="results/{system}/surrogate/models/{model}.tsv",
    log:
        "results/{system}/logs/train-{model}.log",
    conda:
        GPU_ENV
    threads: setting("surrogate", "threads")
    resources:
        **resources_of("train", gpu=True),
    params:
        budget=training_budget,
        seed=SETTINGS["seed"],
        device=SETTINGS["device"],
        threads=setting("surrogate", "threads"),
        code=code_digest("train"),
    script:
        "../../scripts/train.py"


rule evaluate:
    input:
        labels="results/{system}/work/labels.npz",
        models=trained(rules.train.output.model),
    output:
        model="results/{system}/surrogate/model.pt",
        summary="results/{system}/surrogate/summary.json",
        predictions="results/{system}/surrogate/predictions.tsv",
    log:
        "results/{system}/logs/evaluate.log",
    conda:
        "../../envs/learning-cpu.yaml"
    threads: setting("surrogate", "threads")
    resources:
        **resources_of("evaluate"),
    params:
        seed=SETTINGS["seed"],
        threads=setting("surrogate", "threads"),
        code=code_digest("evaluate"),
    script:
        "../../scripts/evaluate.py"


rule density_of_states:
    input:
        model=rules.evaluate.output.model,
        summary=rules.evaluate.output.summary,
        labels="results/{system}/work/labels.npz",
        space="results/{system}/work/label_space.npz",
    output:
        table="results/{system}/surrogate/density.tsv",
        summary="results/{system}/surrogate/density.json",
        samples="results/{system}/work/density_samples.npz",
    log:
        "results/{system}/logs/density_of_states.log",
    conda:
        GPU_ENV
    threads: setting("surrogate", "threads")
    resources:
        **resources_of("density_of_states", gpu=True),
    params:
        bins=setting("explore", "bins"),
        final_ln_f=setting("explore", "final_ln_f"),
        sweeps=setting("explore", "sweeps"),
        seed=SETTINGS["seed"],
        device=SETTINGS["device"],
        threads=setting("surrogate", "threads"),
        code=code_digest("density_of_states"),
    script:
        "../../scripts/density_of_states.py"


rule rescore_bins:
    input:
        study=study_files(),
        samples=rules.density_of_states.output.samples,
        shard=lambda wildcards: shards(wildcards)[0],
    output:
        table="results/{system}/surrogate/rescored.tsv",
        summary="results/{system}/surrogate/rescored.json",
    log:
        "results/{system}/logs/rescore_bins.log",
    conda:
        "../../envs/entropy.yaml"
    threads: 1
    resources:
        **resources_of("rescore_bins"),
    params:
        temperature=setting("temperature"),
        code=code_digest("rescore_bins"),
    script:
        "../../scripts/rescore_bins.py"


rule guided_search:
    input:
        study=study_files(),
        protein="results/{system}/prepared/protein.npz",
        space=of_main(rules.define_space.output.space),
        shards=shards,
    output:
        table="results/{system}/surrogate/guided.tsv",
        summary="results/{system}/surrogate/guided.json",
    log:
        "results/{system}/logs/guided_search.log",
    conda:
        GPU_ENV
    threads: setting("surrogate", "threads")
    resources:
        **resources_of("guided_search", gpu=True),
    params:
        temperature=setting("temperature"),
        mappings=setting("annealing", "runs"),
        evaluations=setting("explore", "evaluations"),
        seed=SETTINGS["seed"],
        device=SETTINGS["device"],
        threads=setting("surrogate", "threads"),
        code=code_digest("guided_search"),
    script:
        "../../scripts/guided_search.py"


rule surrogate:
    input:
        stage("surrogate"),
