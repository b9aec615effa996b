rule measure_geometry:
    input:
        rules.make_whole.output,
        rules.select_compared.output,
        of_main(rules.validate.output),
    output:
        files("mappings", "norms.tsv norms_frames.tsv overlaps.tsv overlaps_frames.tsv"),
    conda:
        ENTROPY
    script:
        STEP
