"""Figures of the mapping stage. Each gives None where there is nothing to draw."""

import numpy as np
from matplotlib.figure import Figure

from smapflow.report.results import Results
from smapflow.report.style import BLUE, GREEN, GREY, ORANGE, PALETTE, panels

MOST_RESIDUE_LABELS = 45


def conservation(results: Results) -> Figure | None:
    rows = results.table(
        "mappings/conservation_residues"
        if results.protein.has_names
        else "mappings/conservation_atoms"
    )
    if not rows:
        return None
    figure, (axes,) = panels()
    places = np.arange(len(rows["probability"]))
    errors = rows["probability"] - rows["low"], rows["high"] - rows["probability"]
    axes.bar(
        places, rows["probability"], color=BLUE, yerr=errors, error_kw={"ecolor": GREY, "lw": 0.7}
    )
    axes.step(places, rows["chance"], where="mid", color=ORANGE, label="chance")
    if results.protein.has_names:
        firsts = np.unique(results.protein.residues, return_index=True)[1]
        shown = places[:: len(places) // MOST_RESIDUE_LABELS + 1]
        axes.set_xticks(
            shown, [results.protein.residue_label(atom) for atom in firsts[shown]], rotation=90
        )
    axes.set(
        xlabel="Residue" if results.protein.has_names else "Atom", ylabel="Conservation probability"
    )
    axes.legend()
    return figure


def random_and_optimised(results: Results) -> Figure | None:
    random, optimised, compared, guided = map(
        results.table,
        ("mappings/random", "mappings/optimised", "mappings/compared", "surrogate/guided"),
    )
    if not random:
        return None
    columns = {"smap": "Searched frames"} | (
        {"smap_holdout": "Held-out frames"} if np.isfinite(random["smap_holdout"]).all() else {}
    )
    figure, all_axes = panels(len(columns))
    for axes, (column, title) in zip(all_axes, columns.items(), strict=True):
        groups = [
            (rows[column], name, colour)
            for rows, name, colour in [
                (random, "random", GREY),
                (optimised, "annealed", BLUE),
                (guided, "guided", GREEN),
            ]
            if rows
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
        for row in np.flatnonzero(compared["sites"] == random["sites"][0])[:4] if compared else []:
            axes.axvline(
                compared[column][row],
                color=PALETTE[[1, 3, 4, 5][row % 4]],
                ls="--",
                label=str(compared["name"][row]),
            )
        axes.set(title=title, xlabel=results.quantity, ylabel="Share of mappings")
    all_axes[0].legend()
    return figure


def annealing(results: Results) -> Figure | None:
    curves = results.table("mappings/annealing")
    if not curves:
        return None
    figure, (axes,) = panels()
    steps, runs = curves.pop("step"), np.transpose(list(curves.values()))
    axes.plot(steps, runs, color=BLUE, lw=0.6, alpha=0.4)
    axes.plot(steps, runs.mean(axis=1), color="black", label="mean of the runs")
    axes.axhline(
        results.summary("mappings/summary")["random_smap"],
        color=GREY,
        ls="--",
        label="mean of random mappings",
    )
    axes.set(xlabel="Step", ylabel=results.quantity)
    axes.legend()
    return figure


def resolution_scan(results: Results) -> Figure | None:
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
    for axes, label in (values, results.quantity), (scores, "Z (standard deviations)"):
        axes.set(xlabel="Sites", ylabel=label, xticks=scan["sites"])
        axes.legend()
    return figure
