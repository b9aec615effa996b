"""The report on the mappings stage. A figure gives None where there is nothing to draw."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from smapflow.report.answer import paragraphs
from smapflow.report.style import BLUE, GREEN, GREY, ORANGE, PALETTE, panels
from smapflow.report.views import lying_flat
from smapflow.report.wording import quantity, rows_of
from smapflow.results import Results
from smapflow.settings import System

MOST_RESIDUE_LABELS = 45
MOST_LISTED = 8


def conservation(results: Results, settings: System) -> Figure | None:
    """How often the annealing runs keep the atoms of each residue, with 95% intervals, beside what
    random mappings would do.
    """
    rows = results.table(
        "mappings/conservation_residues"
        if results.atoms.has_names
        else "mappings/conservation_atoms"
    )
    if rows.empty:
        return None
    figure, (axes,) = panels()
    places = np.arange(len(rows["probability"]))
    errors = rows["probability"] - rows["low"], rows["high"] - rows["probability"]
    axes.bar(
        places, rows["probability"], color=BLUE, yerr=errors, error_kw={"ecolor": GREY, "lw": 0.7}
    )
    axes.step(places, rows["chance"], where="mid", color=ORANGE, label="chance")
    if results.atoms.has_names:
        firsts = np.unique(results.atoms.residues, return_index=True)[1]
        shown = places[:: len(places) // MOST_RESIDUE_LABELS + 1]
        axes.set_xticks(
            shown, [results.atoms.residue_label(atom) for atom in firsts[shown]], rotation=90
        )
    axes.set(
        xlabel="Residue" if results.atoms.has_names else "Atom", ylabel="Conservation probability"
    )
    axes.legend()
    return figure


def random_and_optimised(results: Results, settings: System) -> Figure | None:
    """The mapping entropy of random and optimised mappings. Lower is better, and only the gap on
    held-out frames is evidence.
    """
    random, found, compared = map(
        results.table, ("mappings/random", "mappings/optimised", "mappings/compared")
    )
    if random.empty:
        return None
    methods = list(found.groupby("method")) if len(found) else []
    columns = {"smap": "Searched frames"} | (
        {"smap_holdout": "Held-out frames"} if np.isfinite(random["smap_holdout"]).all() else {}
    )
    figure, all_axes = panels(len(columns))
    for axes, (column, title) in zip(all_axes, columns.items(), strict=True):
        groups = [
            (random[column], "random", GREY),
            *(
                (rows[column], name, colour)
                for (name, rows), colour in zip(methods, (BLUE, GREEN), strict=False)
            ),
        ]
        edges = np.histogram_bin_edges(np.concatenate([values for values, _, _ in groups]), 40)
        for values, name, colour in groups:
            axes.hist(
                values,
                edges,
                weights=np.full(len(values), 1 / len(values)),
                color=colour,
                alpha=0.75,
                label=name,
            )
        for row in (
            np.flatnonzero(compared["sites"] == random["sites"][0])[:4] if len(compared) else []
        ):
            axes.axvline(
                compared[column][row],
                color=PALETTE[[1, 3, 4, 5][row % 4]],
                ls="--",
                label=str(compared["name"][row]),
            )
        axes.set(title=title, xlabel=quantity(results), ylabel="Share of mappings")
    all_axes[0].legend()
    return figure


def annealing(results: Results, settings: System) -> Figure | None:
    """The mapping entropy on the searched frames along each annealing run."""
    curves = results.table("mappings/annealing")
    if curves.empty:
        return None
    figure, (axes,) = panels()
    steps, runs = curves.pop("step"), curves.to_numpy()
    axes.plot(steps, runs, color=BLUE, lw=0.6, alpha=0.4)
    axes.plot(steps, runs.mean(axis=1), color="black", label="mean of the runs")
    axes.axhline(
        results.table("mappings/random")["smap"].mean(),
        color=GREY,
        ls="--",
        label="mean of random mappings",
    )
    axes.set(xlabel="Step", ylabel=quantity(results))
    axes.legend()
    return figure


def resolution_scan(results: Results, settings: System) -> Figure | None:
    """The mapping entropy and its Z score by the number of sites. Bars are the spread of random
    mappings (left) and standard errors (right).
    """
    scan = results.table("mappings/scan")
    if len(scan.get("sites", [])) < 2:
        return None
    figure, (values, scores) = panels(2)
    values.errorbar(
        scan["sites"],
        scan["random_smap"],
        scan["random_smap_sd"],
        color=GREY,
        marker="s",
        label="random",
    )
    values.plot(scan["sites"], scan["smap"], color=BLUE, marker="o", label="annealed")
    scores.plot(scan["sites"], scan["z"], color=BLUE, marker="o", label="searched frames")
    scores.errorbar(
        scan["sites"],
        scan["z_holdout"],
        scan["z_holdout_error"],
        color=ORANGE,
        marker="s",
        label="held-out frames",
    )
    scores.axhline(0, color=GREY, lw=0.6)
    for axes, label in (values, quantity(results)), (scores, "Z (standard deviations)"):
        axes.set(xlabel="Sites", ylabel=label, xticks=scan["sites"])
        axes.legend()
    return figure


FIGURES = (conservation, random_and_optimised, annealing, resolution_scan)


def context(results: Results, settings: System) -> dict[str, Any]:
    assert results.mappings
    residues = _above_chance(results, "mappings/conservation_residues")
    return {
        "summary": results.mappings.summary,
        "paragraphs": paragraphs(results),
        "atoms": _above_chance(results, "mappings/conservation_atoms"),
        "residues": residues if results.atoms.has_names else [],
        "compared": rows_of(results.table("mappings/compared")),
        "view": _protein_view(results),
    }


def _above_chance(results: Results, name: str) -> list[dict[str, Any]]:
    """The most conserved atoms or residues, named. That leaves out forced atoms."""
    rows, protein = rows_of(results.table(name)), results.atoms
    firsts = np.unique(protein.residues, return_index=True)[1]
    for index, row in enumerate(rows):
        is_atom = "atom" in row
        row["label"] = (
            (protein.label(index) if protein.has_names else f"atom {index}")
            if is_atom
            else protein.residue_label(firsts[index])
        )
    above = [row for row in rows if row["probability"] > row["chance"]]
    return sorted(above, key=lambda row: row["chance"] - row["probability"])[:MOST_LISTED]


def _protein_view(results: Results) -> dict[str, Any] | None:
    atoms = results.table("mappings/conservation_atoms")
    optimised = results.table("mappings/optimised")
    protein = results.atoms
    if atoms.empty:
        return None
    return {
        "positions": lying_flat(protein.positions),
        "bonds": protein.bonds,
        "labels": [f"{atom} {protein.label(atom)}" for atom in range(len(protein))],
        "conservation": atoms["probability"].to_numpy().round(3),
        "best": optimised["atoms"][optimised["smap"].argmin()],
    }
