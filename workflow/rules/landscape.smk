rule tica:
    input:
        protein="results/{system}/prepared/protein.npz",
        coordinates=rules.make_whole.output.coordinates,
        frames=rules.make_whole.output.frames,
    output:
        pairs="results/{system}/work/pairs.npz",
        tica="results/{system}/work/tica.npz",
        summary="results/{system}/work/tica.json",
        scan="results/{system}/landscape/implied_timescales.tsv",
    log:
        "results/{system}/logs/tica.log",
    conda:
        "../../envs/learning-cpu.yaml"
    threads: 1
    resources:
        **resources_of("tica"),
    params:
        lag=setting("landscape", "lag"),
        dimensions=setting("landscape", "dimensions"),
        features=setting("landscape", "features"),
        holdout_runs=setting("landscape", "holdout_runs"),
        holdout=setting("holdout"),
        code=code_digest("tica"),
    script:
        "../../scripts/tica.py"


rule train_encoder:
    input:
        protein="results/{system}/prepared/protein.npz",
        coordinates=rules.make_whole.output.coordinates,
        pairs=rules.tica.output.pairs,
        tica=rules.tica.output.tica,
    output:
        encoder="results/{system}/landscape/encoder.pt",
        history="results/{system}/landscape/training.tsv",
        embedding="results/{system}/work/embedding.npz",
    log:
        "results/{system}/logs/train_encoder.log",
    conda:
        GPU_ENV
    threads: setting("landscape", "threads")
    resources:
        **resources_of("train_encoder", gpu=True),
    params:
        objective=setting("landscape", "objective"),
        dimensions=setting("landscape", "dimensions"),
        steps=setting("landscape", "steps"),
        threads=setting("landscape", "threads"),
        seed=SETTINGS["seed"],
        device=SETTINGS["device"],
        code=code_digest("train_encoder"),
    script:
        "../../scripts/train_encoder.py"


rule find_states:
    input:
        protein="results/{system}/prepared/protein.npz",
        coordinates=rules.make_whole.output.coordinates,
        frames=rules.make_whole.output.frames,
        pairs=rules.tica.output.pairs,
        tica=rules.tica.output.tica,
        tica_summary=rules.tica.output.summary,
        embedding=rules.train_encoder.output.embedding,
    output:
        summary="results/{system}/landscape/summary.json",
        states="results/{system}/landscape/states.tsv",
        frames="results/{system}/landscape/frames.tsv",
        surface="results/{system}/landscape/free_energy.tsv",
        structures=directory("results/{system}/landscape/states"),
    log:
        "results/{system}/logs/find_states.log",
    conda:
        "../../envs/learning-cpu.yaml"
    threads: 1
    resources:
        **resources_of("find_states"),
    params:
        objective=setting("landscape", "objective"),
        dimensions=setting("landscape", "dimensions"),
        states=setting("landscape", "states"),
        temperature=setting("temperature"),
        seed=SETTINGS["seed"],
        code=code_digest("find_states"),
    script:
        "../../scripts/find_states.py"


rule score_mappings_dynamics:
    input:
        coordinates=rules.make_whole.output.coordinates,
        pairs=rules.tica.output.pairs,
        optimised=of_main(rules.validate.output.optimised),
        random=of_main(rules.validate.output.random),
        compared=rules.select_compared.output.mappings,
    output:
        table="results/{system}/landscape/mappings.tsv",
    log:
        "results/{system}/logs/score_mappings_dynamics.log",
    conda:
        "../../envs/learning-cpu.yaml"
    threads: 1
    resources:
        **resources_of("score_mappings_dynamics"),
    params:
        dimensions=setting("landscape", "dimensions"),
        code=code_digest("score_mappings_dynamics"),
    script:
        "../../scripts/score_mappings_dynamics.py"


rule landscape:
    input:
        stage("landscape"),
