rule make_whole:
    input:
        topology=setting("topology"),
        trajectories=trajectory_files,
    output:
        protein="results/{system}/prepared/protein.npz",
        pdb="results/{system}/prepared/protein.pdb",
        atoms="results/{system}/prepared/atoms.tsv",
        summary="results/{system}/prepared/summary.json",
        coordinates="results/{system}/prepared/coordinates.npy",
        frames="results/{system}/prepared/frames.npz",
        all_atoms="results/{system}/work/all_atoms.npz",
        hydrogens="results/{system}/work/hydrogens.npy",
    log:
        "results/{system}/logs/make_whole.log",
    wildcard_constraints:
        system=one_of(SIMULATED),
    conda:
        "../../envs/trajectory.yaml"
    threads: 1
    resources:
        **resources_of("make_whole"),
    params:
        runs=setting("trajectories"),
        window=section("start", "stop", "stride", "timestep"),
        code=code_digest("make_whole"),
    script:
        "../../scripts/make_whole.py"


rule prepare_structure:
    input:
        topology=setting("topology"),
    output:
        protein="results/{system}/prepared/protein.npz",
        pdb="results/{system}/prepared/protein.pdb",
        atoms="results/{system}/prepared/atoms.tsv",
        summary="results/{system}/prepared/summary.json",
    log:
        "results/{system}/logs/prepare_structure.log",
    wildcard_constraints:
        system=one_of(LABELLED),
    localrule: True
    conda:
        "../../envs/trajectory.yaml"
    threads: 1
    resources:
        **resources_of("prepare_structure"),
    params:
        code=code_digest("prepare_structure"),
    script:
        "../../scripts/prepare_structure.py"


rule prepare:
    input:
        stage("prepare"),
