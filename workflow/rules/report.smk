rule write_report:
    input:
        of_system(
            lambda system: [
                path for stage in settings.stages(system) for path in PRODUCTS[stage](system)
            ]
        ),
    output:
        report("results/{system}/report.html", caption="../report/page.rst", category="{system}"),
        report(
            directory("results/{system}/figures"),
            patterns=["{figure}.svg"],
            caption="../report/figure.rst",
            category="{system}",
            labels={"figure": "{figure}"},
        ),
        "results/{system}/answer.txt",
    conda:
        REPORT
    params:
        captions=lambda wildcards, input: PIPELINE.captions,
    script:
        STEP


rule report:
    input:
        expand("results/{system}/report.html", system=SYSTEMS),
