$schema: https://json-schema.org/draft/2020-12/schema
description: a `systems` section
type: object
additionalProperties: false
required: [systems]
properties:
  preset:
    description: a set of defaults from workflow/presets.yaml
    enum: [quick, standard, paper]
    default: standard
  seed: {description: a whole number from 0, type: integer, minimum: 0, default: 0}
  device:
    description: where networks run; auto takes CUDA where there is one
    enum: [auto, cpu, cuda]
    default: auto
  cluster:
    type: object
    additionalProperties: false
    default: {}
    properties:
      account: {description: the SLURM account, type: string}
      partition: {description: the partition for CPU jobs, type: string}
      gpu_partition: {description: the partition for GPU jobs, type: string, default: gpu}
      most_hours: {description: a positive number of hours, type: number, exclusiveMinimum: 0, default: 24}
      gpus: {description: true or false, type: boolean, default: true}
  systems:
    description: one or more systems, each under its name
    type: object
    minProperties: 1
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties: {$ref: "#/$defs/system"}
  comparisons:
    description: "names with two systems each, as in {binding: [apo, holo]}"
    type: object
    default: {}
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      description: a list of two different systems
      type: array
      items: {$ref: "#/$defs/name"}
      minItems: 2
      maxItems: 2
      uniqueItems: true

$defs:
  name:
    description: a name of letters, digits, _ and -
    type: string
    pattern: '^\w[\w-]*$'
  count: {description: a whole number from 1, type: integer, minimum: 1}
  counts:
    description: a list of whole numbers from 1
    type: array
    items: {$ref: "#/$defs/count"}
    uniqueItems: true
  path: {description: a file's path, type: string, minLength: 1}
  runs:
    description: a file, a glob, or a list with an entry per run; an inner list is one run's parts
    type: [string, array]
    minItems: 1
    items:
      description: a file, a glob, or a list of one run's parts
      type: [string, array]
      minItems: 1
      items: {$ref: "#/$defs/path"}
  time:
    description: a time with its unit, such as 0.5 ns, or a whole number of frames
    type: [string, integer]
    pattern: &time '^\s*(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*[fpnuµμm]s\s*$'
    minimum: 0
  columns:
    description: a list of column names, or of numbers from 1
    type: array
    items: {description: a name or a number from 1, type: [string, integer], minimum: 1}
  selection:
    description: an MDAnalysis selection, or a file of indices
    type: string
    minLength: 1
  stage: {description: false or a section of settings, type: [boolean, object]}

  system:
    description: a topology with trajectories and a temperature, or with labels; or spins
    type: object
    additionalProperties: false
    if: {not: {required: [spins]}}
    then:
      required: [topology]
      if: {not: {required: [labels]}}
      then: {required: [trajectories]}
    properties:
      topology: {$ref: "#/$defs/path"}
      trajectories: {$ref: "#/$defs/runs"}
      temperature: {description: "a temperature, such as 300 K", unit: K, type: number, exclusiveMinimum: 0}
      solute: {description: an MDAnalysis selection, type: string, minLength: 1}
      start: {$ref: "#/$defs/time"}
      stop: {$ref: "#/$defs/time"}
      stride: {$ref: "#/$defs/count", default: 1}
      timestep: {description: "a time with its unit, such as 10 ps", type: string, pattern: *time}
      energies:
        description: "settings such as {files: [e.txt], unit: kJ/mol}"
        type: object
        additionalProperties: false
        default: {}
        dependentRequired: {unit: [files], columns: [files], join: [files]}
        properties:
          files: {$ref: "#/$defs/runs"}
          unit: {enum: [kJ/mol, kcal/mol]}
          columns: {$ref: "#/$defs/columns", default: []}
          join: {enum: [time, order], default: time}
          forcefield: {description: OpenMM force field files, type: array, default: [], items: {$ref: "#/$defs/path"}}
          parameters: {description: a list of files, type: array, default: [], items: {$ref: "#/$defs/path"}}
          solvent: {enum: [vacuum, obc2, gbn2], default: vacuum}
      probabilities: {$ref: "#/$defs/runs"}
      observable:
        description: "structure, slow, or settings such as {files: COLVAR, columns: [d1]}"
        type: [string, object]
        pattern: '(?i)^(structure|slow)$'
        additionalProperties: false
        required: [files]
        properties:
          files: {$ref: "#/$defs/runs"}
          columns: {$ref: "#/$defs/columns", default: []}
          join: {enum: [time, order], default: time}
      spins:
        description: "files, as in {states: states.txt, probabilities: p.txt}"
        type: object
        additionalProperties: false
        required: [states]
        properties:
          states: {$ref: "#/$defs/path"}
          probabilities: {$ref: "#/$defs/path"}
      selection: {$ref: "#/$defs/selection"}
      forced: {$ref: "#/$defs/selection"}
      sites: {$ref: "#/$defs/count"}
      scan: {$ref: "#/$defs/counts", default: []}
      frames: {$ref: "#/$defs/count"}
      subsets: {$ref: "#/$defs/count"}
      clusters: {$ref: "#/$defs/counts", minItems: 1}
      cut_distance: {description: a positive RMSD in Å, type: number, exclusiveMinimum: 0}
      holdout: {description: a share from 0 to 0.9, type: number, minimum: 0, maximum: 0.9, default: 0.33}
      compare:
        description: names with a selection or an index file each
        type: object
        default: {}
        propertyNames: {$ref: "#/$defs/name"}
        additionalProperties: {$ref: "#/$defs/selection"}
      random_mappings: {description: a whole number from 20, type: integer, minimum: 20}
      mappings: {description: true or false, type: boolean, default: true}
      annealing:
        $ref: "#/$defs/stage"
        additionalProperties: false
        default: {}
        properties:
          runs: {$ref: "#/$defs/count"}
          steps: {$ref: "#/$defs/count"}
          blocks: {description: true or false, type: boolean, default: true}
      labels:
        description: "files, as in {mappings: m.txt, values: v.txt}"
        type: object
        additionalProperties: false
        required: [mappings, values]
        properties:
          mappings: {$ref: "#/$defs/path"}
          values: {$ref: "#/$defs/path"}
          runs: {$ref: "#/$defs/path"}
          optimised:
            description: the first and last row, from 0
            type: array
            items: {type: integer, minimum: 0}
            minItems: 2
            maxItems: 2
      surrogate:
        $ref: "#/$defs/stage"
        additionalProperties: false
        default: {}
        properties:
          networks:
            description: a list of networks
            type: array
            uniqueItems: true
            items: {enum: [embedding, paper]}
          labels: {$ref: "#/$defs/count"}
          epochs: {$ref: "#/$defs/count"}
          paper_epochs: {$ref: "#/$defs/count"}
          members: {$ref: "#/$defs/count"}
          threads: {$ref: "#/$defs/count", default: 1}
      explore:
        $ref: "#/$defs/stage"
        additionalProperties: false
        default: {}
        properties:
          runs: {$ref: "#/$defs/count"}
          evaluations: {$ref: "#/$defs/count"}
          final_ln_f: {description: a number between 0 and 1, type: number, exclusiveMinimum: 0, maximum: 1}
          sweeps: {$ref: "#/$defs/count"}
          bins: {description: a whole number from 3, type: integer, minimum: 3, default: 50}
      landscape:
        $ref: "#/$defs/stage"
        additionalProperties: false
        default: {}
        properties:
          lag: {$ref: "#/$defs/time", minimum: 1}
          dimensions: {description: a whole number from 2 to 16, type: integer, minimum: 2, maximum: 16, default: 4}
          features: {enum: [backbone, heavy, torsions], default: backbone}
          objective: {enum: [vamp, cosine], default: vamp}
          holdout_runs: {$ref: "#/$defs/counts", minItems: 1}
          states: {description: a whole number from 1 to 50, type: integer, minimum: 1, maximum: 50}
          steps: {$ref: "#/$defs/count"}
          threads: {$ref: "#/$defs/count", default: 1}
