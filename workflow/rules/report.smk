rule write_report:
    input:
        results=everything,
    output:
        page=report(
            "results/{system}/report.html", caption="../report/page.rst", category="{system}"
        ),
        figures=report(
            directory("results/{system}/figures"),
            patterns=["{figure}.svg"],
            caption="../report/figure.rst",
            category="{system}",
            labels={"figure": "{figure}"},
        ),
    log:
        "results/{system}/logs/write_report.log",
    conda:
        "../../envs/report.yaml"
    threads: 1
    resources:
        **resources_of("write_report"),
    params:
        settings=lambda wildcards: {
            "preset": SETTINGS["preset"],
            "seed": SETTINGS["seed"],
            "system": SYSTEMS[wildcards.system],
        },
        captions=CAPTIONS,
        code=code_digest("write_report"),
    script:
        "../../scripts/write_report.py"


rule report:
    input:
        expand(rules.write_report.output.page, system=SYSTEMS),
