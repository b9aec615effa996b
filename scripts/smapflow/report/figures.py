"""Every figure that a system's results allow, as SVG."""

import io

import matplotlib

from smapflow.report import landscape_figures, mapping_figures, surrogate_figures
from smapflow.report.results import Results
from smapflow.report.style import MATPLOTLIB

FIGURES = (
    mapping_figures.conservation,
    mapping_figures.random_and_optimised,
    mapping_figures.annealing,
    mapping_figures.resolution_scan,
    surrogate_figures.predictions,
    surrogate_figures.prediction_distributions,
    surrogate_figures.learning_curves,
    surrogate_figures.timings,
    surrogate_figures.density_of_states,
    landscape_figures.free_energy,
    landscape_figures.timescales,
    landscape_figures.mapping_dynamics,
)


def draw_figures(results: Results) -> dict[str, str]:
    svgs = {}
    with matplotlib.rc_context(MATPLOTLIB):
        for draw in FIGURES:
            if figure := draw(results):
                text = io.StringIO()
                figure.savefig(text, format="svg", dpi=200, metadata={"Date": None})
                svgs[draw.__name__] = text.getvalue()
    return svgs
