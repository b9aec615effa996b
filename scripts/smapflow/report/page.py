"""The report: one page that holds all it shows."""

import base64
import contextlib
import importlib
import importlib.metadata
import importlib.resources
import inspect
import io
import platform
import re

import jinja2
import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

from smapflow import __version__
from smapflow.files.storage import plain
from smapflow.report.style import MATPLOTLIB, PALETTE
from smapflow.report.wording import FILTERS
from smapflow.results import Results
from smapflow.settings import System

PACKAGES = (
    "snakemake",
    "numpy",
    "numba",
    "MDAnalysis",
    "openmm",
    "torch",
    "torch-geometric",
    "deeptime",
)


def render(results: Results, settings: System) -> tuple[str, dict[str, str]]:
    """The page, and its figures as SVG by name."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("smapflow.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= FILTERS
    svgs, sections, views = {}, [], {"palette": PALETTE}
    skipped = {stage: reason for stage in results.stages if (reason := results.skipped(stage))}
    for stage in (stage for stage in results.stages if stage not in skipped):
        module, figures = importlib.import_module(f"smapflow.report.sections.{stage}"), {}
        with matplotlib.rc_context(MATPLOTLIB):
            for draw in module.FIGURES:
                if figure := draw(results, settings):
                    svgs[draw.__name__] = svg = _svg(figure)
                    figures[draw.__name__] = (
                        base64.b64encode(svg.encode()).decode(),
                        inspect.getdoc(draw),
                    )
        values = module.context(results, settings)
        views[stage] = values.pop("view", None)
        values |= {"figures": figures, "settings": settings, "prepared": results.prepared.summary}
        sections.append(templates.get_template(f"sections/{stage}.html").make_module(values))
    script = importlib.resources.files("plotly") / "package_data" / "plotly.min.js"
    page = templates.get_template("templates/page.html").render(
        settings=settings,
        sections=sections,
        skipped=skipped,
        versions=_versions(),
        views=plain(views),
        plotly=script.read_text(encoding="utf-8"),
    )
    return page, svgs


def opening_text(page: str) -> str:
    """The page's opening as plain text, with an empty line between paragraphs."""
    opening = page.partition('<section id="answer">')[2].partition("</section>")[0]
    blocks = (Markup(block).striptags() for block in re.split("</p>|</li>", opening))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", dpi=200, metadata={"Date": None})
    return text.getvalue()


def _versions() -> dict[str, str]:
    versions = {"smapflow": __version__, "Python": platform.python_version()}
    for package in PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return versions
