"""Draw the figures and write the page."""

from pathlib import Path
from typing import Any

from smapflow.files import storage
from smapflow.pipeline.job import logged_to
from smapflow.report.figures import draw_figures
from smapflow.report.page import render_page
from smapflow.report.results import Results

snakemake: Any
params, output = snakemake.params, snakemake.output

with logged_to(snakemake.log[0]):
    results = Results(
        Path(output.page).parent, {Path(path) for path in snakemake.input}, params.settings
    )
    figures = draw_figures(results)
    with storage.replacing(output.figures) as folder:
        folder.mkdir()
        for name, svg in figures.items():
            storage.write_text(folder / f"{name}.svg", svg)
    storage.write_text(output.page, render_page(results, figures, params.captions))
