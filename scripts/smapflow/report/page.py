"""The report: one page that holds all it shows."""

import contextlib
import functools
import importlib
import importlib.metadata
import itertools
import math
import platform
import re

import jinja2
from markupsafe import Markup

from smapflow import __version__
from smapflow.files.storage import plain
from smapflow.report.figures import copy_of, draw_all
from smapflow.report.names import label_rewriter
from smapflow.report.style import COLOUR_SCALE, PALETTE
from smapflow.report.viewer import viewer_script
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
)


def render(results: Results, settings: System) -> tuple[str, dict[str, str]]:
    """The page, and its figures as SVG by name."""
    templates = _templates(results, settings)
    svgs, sections, views = dict[str, str](), [], {}
    skipped = {stage: reason for stage in results.stages if (reason := results.skipped(stage))}
    shown = [stage for stage in results.stages if stage not in skipped]
    for stage in sorted(shown, key=lambda stage: stage == "surrogate"):  # machinery comes last
        module = importlib.import_module(f"smapflow.report.sections.{stage}")
        figures = draw_all(module.FIGURES, results, settings)
        svgs |= {name: figure.svg for name, figure in figures.items()}
        values = module.context(results, settings) | {"figures": figures}
        if view := values.get("view"):
            views[stage] = view
        sections.append(templates.get_template(f"sections/{stage}.html").make_module(values))
    page = templates.get_template("templates/page.html").render(
        sections=sections,
        skipped=skipped,
        versions=_versions(),
        views=plain(views),
        viewer_script=viewer_script,
    )
    return page, svgs


def opening_text(page: str) -> str:
    """The page's opening as plain text, with an empty line between paragraphs."""
    opening = page.partition('<section id="answer">')[2].partition("</section>")[0]
    blocks = (Markup(block).striptags() for block in re.split("</p>|</li>", opening))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _templates(results: Results, settings: System) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("smapflow.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.filters |= FILTERS | {"readable": label_rewriter(results.atoms)}
    templates.tests["finite"] = lambda value: value is not None and math.isfinite(value)
    templates.globals |= {
        "settings": settings,
        "prepared": results.prepared.summary,
        "next_figure_number": itertools.count(1).__next__,
        "copy_of": functools.partial(copy_of, results),
        "palette": PALETTE,
        "colour_scale": COLOUR_SCALE,
    }
    return templates


def _versions() -> dict[str, str]:
    versions = {"smapflow": __version__, "Python": platform.python_version()}
    for package in PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return versions
