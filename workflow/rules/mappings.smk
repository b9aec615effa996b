rule define_space:
    input:
        protein="results/{system}/prepared/protein.npz",
        files=index_files("selection", "forced"),
    output:
        space="results/{system}/work/{size}/space.npz",
    log:
        "results/{system}/logs/define_space-{size}.log",
    priority: 1
    localrule: True
    conda:
        "../../envs/trajectory.yaml"
    threads: 1
    resources:
        **resources_of("define_space"),
    params:
        selection=setting("selection"),
        forced=setting("forced"),
        sites=sites_of,
        code=code_digest("define_space"),
    script:
        "../../scripts/define_space.py"


rule select_compared:
    input:
        protein="results/{system}/prepared/protein.npz",
        space=of_main(rules.define_space.output.space),
        files=index_files("compare"),
    output:
        mappings="results/{system}/work/compared.json",
    log:
        "results/{system}/logs/select_compared.log",
    priority: 1
    localrule: True
    conda:
        "../../envs/trajectory.yaml"
    threads: 1
    resources:
        **resources_of("select_compared"),
    params:
        compare=setting("compare"),
        code=code_digest("select_compared"),
    script:
        "../../scripts/select_compared.py"


rule choose_frames:
    input:
        coordinates=rules.make_whole.output.coordinates,
        frames=rules.make_whole.output.frames,
    output:
        sample="results/{system}/work/sample.npz",
    log:
        "results/{system}/logs/choose_frames.log",
    conda:
        "../../envs/entropy.yaml"
    threads: 1
    resources:
        **resources_of("choose_frames"),
    params:
        frames=setting("frames"),
        holdout=setting("holdout"),
        clusters=setting("clusters"),
        cut_distance=setting("cut_distance"),
        code=code_digest("choose_frames"),
    script:
        "../../scripts/choose_frames.py"


rule energies:
    input:
        topology=setting("topology"),
        files=energy_files,
        coordinates=rules.make_whole.output.coordinates,
        frames=rules.make_whole.output.frames,
        hydrogens=rules.make_whole.output.hydrogens,
        all_atoms=rules.make_whole.output.all_atoms,
        sample=rules.choose_frames.output.sample,
    output:
        energies="results/{system}/work/energies.npz",
        table="results/{system}/mappings/frames.tsv",
    log:
        "results/{system}/logs/energies.log",
    conda:
        "../../envs/trajectory.yaml"
    threads: 4
    resources:
        **resources_of("energies"),
    params:
        energies=setting("energies"),
        probabilities=setting("probabilities"),
        code=code_digest("energies"),
    script:
        "../../scripts/energies.py"


rule label_random:
    input:
        study=study_files(),
        space=rules.define_space.output.space,
    output:
        scored="results/{system}/work/{size}/random-{shard}.npz",
    log:
        "results/{system}/logs/label_random-{size}-{shard}.log",
    conda:
        "../../envs/entropy.yaml"
    threads: 1
    resources:
        **resources_of("label_random"),
    params:
        temperature=setting("temperature"),
        seed=SETTINGS["seed"],
        numbers=shard_numbers,
        code=code_digest("label_random"),
    script:
        "../../scripts/label_random.py"


rule anneal:
    input:
        study=study_files(),
        space=rules.define_space.output.space,
    output:
        run="results/{system}/work/{size}/run-{run}.npz",
    log:
        "results/{system}/logs/anneal-{size}-{run}.log",
    conda:
        "../../envs/entropy.yaml"
    threads: 1
    resources:
        **resources_of("anneal"),
    params:
        temperature=setting("temperature"),
        seed=SETTINGS["seed"],
        steps=setting("annealing", "steps"),
        code=code_digest("anneal"),
    script:
        "../../scripts/anneal.py"


rule validate:
    input:
        study=study_files(),
        shards=shards,
        runs=annealing_runs,
    output:
        random="results/{system}/work/{size}/random.npz",
        optimised="results/{system}/work/{size}/optimised.npz",
        summary="results/{system}/work/{size}/summary.json",
    log:
        "results/{system}/logs/validate-{size}.log",
    conda:
        "../../envs/entropy.yaml"
    threads: 1
    resources:
        **resources_of("validate"),
    params:
        temperature=setting("temperature"),
        code=code_digest("validate"),
    script:
        "../../scripts/validate.py"


rule compare:
    input:
        study=study_files(),
        mappings=rules.select_compared.output.mappings,
        space=of_main(rules.define_space.output.space),
        shards=shards,
    output:
        table="results/{system}/mappings/compared.tsv",
    log:
        "results/{system}/logs/compare.log",
    conda:
        "../../envs/entropy.yaml"
    threads: 1
    resources:
        **resources_of("compare"),
    params:
        temperature=setting("temperature"),
        seed=SETTINGS["seed"],
        code=code_digest("compare"),
    script:
        "../../scripts/compare.py"


rule summarise_mappings:
    input:
        protein="results/{system}/prepared/protein.npz",
        space=of_main(rules.define_space.output.space),
        sample=rules.choose_frames.output.sample,
        energies=rules.energies.output.energies,
        random=of_main(rules.validate.output.random),
        optimised=of_main(rules.validate.output.optimised),
        runs=annealing_runs,
        sizes=scanned_sizes,
    output:
        summary="results/{system}/mappings/summary.json",
        optimised="results/{system}/mappings/optimised.tsv",
        random="results/{system}/mappings/random.tsv",
        annealing="results/{system}/mappings/annealing.tsv",
        distances="results/{system}/mappings/distances.tsv",
        scan="results/{system}/mappings/scan.tsv",
        atoms="results/{system}/mappings/conservation_atoms.tsv",
        residues="results/{system}/mappings/conservation_residues.tsv",
        pdb="results/{system}/mappings/conservation.pdb",
    log:
        "results/{system}/logs/summarise_mappings.log",
    localrule: True
    conda:
        "../../envs/entropy.yaml"
    threads: 1
    resources:
        **resources_of("summarise_mappings"),
    params:
        code=code_digest("summarise_mappings"),
    script:
        "../../scripts/summarise_mappings.py"


rule export_best:
    input:
        protein="results/{system}/prepared/protein.npz",
        coordinates=rules.make_whole.output.coordinates,
        frames=rules.make_whole.output.frames,
        optimised=of_main(rules.validate.output.optimised),
    output:
        indices="results/{system}/mappings/best.txt",
        group="results/{system}/mappings/best.ndx",
        pdb="results/{system}/mappings/best.pdb",
        trajectory="results/{system}/mappings/best.xtc",
    log:
        "results/{system}/logs/export_best.log",
    conda:
        "../../envs/trajectory.yaml"
    threads: 1
    resources:
        **resources_of("export_best"),
    params:
        code=code_digest("export_best"),
    script:
        "../../scripts/export_best.py"


rule mappings:
    input:
        stage("mappings"),
