"""The report on a spin system."""

import dataclasses
from typing import Any

from matplotlib.figure import Figure

from smapflow.report.style import BLUE, GREY, ORANGE, panels
from smapflow.report.wording import rows_of
from smapflow.results import MappingResults, Results
from smapflow.settings import System

SMAP = "S_map (Kullback-Leibler, no unit)"
MOST_LISTED = 20


def random_and_best_spins(results: Results, settings: System) -> Figure:
    """The mapping entropy of random choices of spins, and of the best. Lower is better."""
    mappings = _mappings(results)
    figure, (axes,) = panels()
    axes.hist(mappings.random["smap"], 40, color=GREY, label="random")
    if settings.annealing:
        axes.axvline(mappings.optimised["smap"].min(), color=BLUE, label="best")
    axes.set(xlabel=SMAP, ylabel="Mappings")
    axes.legend()
    return figure


def spin_conservation(results: Results, settings: System) -> Figure | None:
    """The share of the best mappings that keep each spin, beside what random mappings would do."""
    if not settings.annealing:
        return None
    rows = _mappings(results).conservation_atoms
    figure, (axes,) = panels()
    axes.bar(rows["atom"], rows["probability"], color=BLUE, label="best mappings")
    axes.step(rows["atom"], rows["chance"], where="mid", color=ORANGE, label="chance")
    axes.set(xlabel="Spin", ylabel="Selection frequency")
    axes.locator_params("x", integer=True)
    axes.legend()
    return figure


def spin_scan(results: Results, settings: System) -> Figure | None:
    """The mapping entropy by the number of spins kept. Bars are the spread of random mappings."""
    scan = _mappings(results).scan
    if len(scan) < 2:
        return None
    figure, (axes,) = panels()
    sites = scan["sites"]
    axes.errorbar(sites, scan["random_smap"], scan["random_smap_sd"], color=GREY, label="random")
    if settings.annealing:
        axes.plot(sites, scan["smap"], color=BLUE, marker="o", label="found")
    axes.set(xlabel="Spins kept", ylabel=SMAP, xticks=sites)
    axes.legend()
    return figure


FIGURES = (random_and_best_spins, spin_conservation, spin_scan)


def context(results: Results, settings: System) -> dict[str, Any]:
    mappings = _mappings(results)
    found = rows_of(mappings.optimised) if settings.annealing else []
    compared = rows_of(mappings.compared.sort_values("z"))
    return {
        "summary": mappings.summary,
        "best": min(found, key=lambda row: row["smap"], default=None),
        "compared": compared[:MOST_LISTED],
        "unlisted": len(compared[MOST_LISTED:]),
    }


def _mappings(results: Results) -> MappingResults:
    """This stage writes into the folder of another, which a spin system does not have."""
    mappings = dataclasses.replace(results, stages=["mappings"]).mappings
    assert mappings
    return mappings
