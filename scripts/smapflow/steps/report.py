"""The report on whatever ran."""

from smapflow.pipeline.job import Job
from smapflow.report.page import opening_text, render
from smapflow.results import Results
from smapflow.settings import stages


def write_report(job: Job) -> None:
    """Write the report."""
    job.provenance.set_aside_outdated(is_complete=True)
    page, figures = render(Results(job.folder, stages(job.settings), job.source), job.settings)
    job.write_folder("figures", ((f"{name}.svg", svg) for name, svg in figures.items()))
    job.write_text("report.html", page)
    job.write_text("answer.txt", opening_text(page))
