"""The report on the mappings stage. A figure gives None where there is nothing to draw."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from smapflow.report.answer import other_medium, paragraphs
from smapflow.report.effects import coarsest, findings, named_table
from smapflow.report.names import atom_noun, mapping_name
from smapflow.report.style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, label_along, panels
from smapflow.report.views import coloured_view
from smapflow.report.wording import SUBJECTS, quantity, rows_of
from smapflow.results import Results
from smapflow.search.budget import FEWEST_SITES_FOR_BLOCKS
from smapflow.settings import System, annealing_steps

MOST_BARS_WITH_WHISKERS = 150
SEARCHES = {"annealing": ("annealing", BLUE), "guided": ("guided search", GREEN)}


def effects(results: Results, settings: System) -> Figure | None:
    """The effects along the molecule, with 95% intervals. A residue's effect is that of its most
    informative atom. A large effect can fail the test if it also varies much by chance.
    """
    rows = named_table(results, f"mappings/effects_{coarsest(results)}")
    figure, (axes,) = panels()
    shares = rows[["effect", "low", "high"]].to_numpy() * 100
    _along_the_molecule(axes, rows["label"], shares, rows["significant"])
    axes.axhline(0, color="black", lw=0.6)
    axes.set_ylabel("Effect (percentage points)")
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def conservation(results: Results, settings: System) -> Figure | None:
    """How often the searches keep the atoms of each residue. The 95% intervals cover the luck of
    the searches, and not that of the simulation.
    """
    rows = named_table(results, f"mappings/conservation_{coarsest(results)}")
    if rows.empty:
        return None
    figure, (axes,) = panels()
    shares = rows[["probability", "low", "high"]].to_numpy() * 100
    _along_the_molecule(axes, rows["label"], shares, rows["above_chance"])
    axes.step(rows.index, 100 * rows["chance"], where="mid", color=BLUE, label="chance")
    axes.set_ylabel("Selection frequency (%)")
    figure.legend(loc="outside upper right", ncols=4)
    return figure


def _along_the_molecule(axes: Axes, labels: pd.Series, values: Any, passes: pd.Series) -> None:
    """`values` has a row for each label: the estimate, and the two ends of its interval."""
    places, (middle, low, high) = np.arange(len(labels)), values.T
    if len(places) <= MOST_BARS_WITH_WHISKERS:
        axes.vlines(places, low, high, "#444444", lw=0.7, zorder=3, label="95% interval")
        axes.bar(places[~passes], middle[~passes], color="#BBBBBB", label="could be chance")
    else:
        axes.fill_between(places, low, high, color="#E4E4E4", lw=0, label="95% interval")
        axes.plot(places, middle, color=GREY, lw=0.6, label="could be chance")
    if passes.any():
        axes.bar(
            places[passes], middle[passes], color=RED, ec=RED, zorder=2.5, label="beats chance"
        )
    label_along(axes, list(labels))
    axes.margins(x=0.01)


def random_and_optimised(results: Results, settings: System) -> Figure | None:
    """The mapping entropy of random mappings, beside others of the same size. Lower is better.
    A search can win by fitting noise, so only a gap on held-out frames is evidence for it.
    """
    random, found, compared = (
        results.table(f"mappings/{name}") for name in ("random", "optimised", "compared")
    )
    groups = [(random, "random", GREY)]
    groups += [
        (rows, *SEARCHES[name]) for name, rows in (found.groupby("method") if len(found) else [])
    ]
    alike = [row for row in rows_of(compared) if row["sites"] == random["sites"][0]]
    titles = {
        "smap": "Searched frames" if len(found) else "Main frames",
        "smap_holdout": "Held-out frames",
    }
    titles = {column: title for column, title in titles.items() if random[column].notna().all()}
    figure, all_axes = panels(len(titles))
    for axes, (column, title) in zip(all_axes, titles.items(), strict=True):
        edges = np.histogram_bin_edges(np.concatenate([rows[column] for rows, *_ in groups]), 40)
        for rows, name, colour in groups:
            weights = np.full(len(rows), 100 / len(rows))
            axes.hist(rows[column], edges, weights=weights, color=colour, alpha=0.75, label=name)
        for row, colour in zip(alike, (ORANGE, RED, PURPLE, SKY), strict=False):
            axes.axvline(row[column], color=colour, ls="--", label=mapping_name(row["name"]))
        axes.set(title=title, xlabel=quantity(results), ylabel="Share of mappings (%)")
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return figure


def annealing(results: Results, settings: System) -> Figure | None:
    """The mapping entropy on the searched frames, in the course of each search by annealing."""
    curves = results.table("mappings/annealing")
    if curves.empty:
        return None
    figure, (axes,) = panels()
    steps, searches = curves.pop("step"), curves.to_numpy()
    axes.plot(steps, searches, color=BLUE, lw=0.6, alpha=0.4)[0].set_label("one search")
    axes.plot(steps, searches.mean(axis=1), color="black", label="mean of the searches")
    of_random = results.table("mappings/random")["smap"].mean()
    axes.axhline(of_random, color=GREY, ls="--", label="mean of random mappings")
    axes.set(xlabel="Step", ylabel=quantity(results))
    axes.legend()
    return figure


def resolution_scan(results: Results, settings: System) -> Figure | None:
    """How mappings do by their size. Bars on a share are standard errors, and bars on the mapping
    entropy are the spread of random mappings.
    """
    scan = results.table("mappings/scan")
    if len(scan) < 2:
        return None
    is_tested = scan["explained_random"].notna().any()
    figure, all_axes = panels(1 + is_tested)
    sites, found = scan["sites"], {"color": BLUE, "marker": "o", "label": "found by a search"}
    random = {"color": GREY, "marker": "s", "label": "random"}
    shares, entropies = all_axes[0], all_axes[-1]
    if is_tested:
        shares.plot(sites, 100 * scan["explained_random"], **random)
        shares.set(title="Held-out frames", ylabel="Share explained (%)")
    entropies.errorbar(sites, scan["random_smap"], scan["random_smap_sd"], **random)
    entropies.set(title="Searched frames", ylabel=quantity(results))
    if scan["smap"].notna().any():
        entropies.plot(sites, scan["smap"], **found)
    if scan["explained"].notna().any():
        shares.errorbar(sites, 100 * scan["explained"], 100 * scan["explained_error"], **found)
    for axes in all_axes:
        axes.set(xlabel="Size of the mapping", xticks=sites)
    figure.legend(*entropies.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


FIGURES = (effects, random_and_optimised, resolution_scan, conservation, annealing)


def context(results: Results, settings: System) -> dict[str, Any]:
    assert results.mappings
    summary, found = results.mappings.summary, results.table("mappings/optimised")
    search = settings.annealing
    per_atom = named_table(results, "mappings/effects_atoms")
    kept = named_table(results, "mappings/conservation_atoms")
    best = found["atoms"][found["smap"].argmin()] if len(found) else []
    return {
        "summary": summary,
        "paragraphs": paragraphs(results),
        "subject": SUBJECTS[summary.quantity],
        "atom": atom_noun(results.atoms),
        "other_medium": other_medium(summary),
        "leading_atoms": rows_of(findings(results, "atoms")),
        "leading_residues": rows_of(findings(results, "residues"))
        if results.atoms.has_names
        else [],
        "searches": found["method"].value_counts().to_dict() if len(found) else {},
        "steps": search and annealing_steps(search, summary.sites),
        "moves_blocks": search and search.blocks and summary.sites >= FEWEST_SITES_FOR_BLOCKS,
        "best": rows_of(per_atom.assign(kept=kept.get("probability")).iloc[best]),
        "often_kept": [row for row in rows_of(kept) if row["above_chance"]],
        **{
            name: rows_of(results.table(f"mappings/{name}"))
            for name in ("compared", "energy_terms", "scan")
        },
        "view": _effects_view(results, best),
    }


def _effects_view(results: Results, best: Any) -> dict[str, Any]:
    of_atoms, of_residues = (
        100 * results.table(f"mappings/effects_{of}")["effect"] for of in ("atoms", "residues")
    )
    leading = (findings(results, of).index for of in ("atoms", "residues"))
    view = coloured_view(results.atoms, of_atoms, of_residues, *leading)
    view["spheres"]["best"] = best
    return view
