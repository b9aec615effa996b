"""The report on a comparison. A figure gives None where there is nothing to draw."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from smapflow.frames import evenly_spaced
from smapflow.report.names import atom_names, atom_noun, residue_names
from smapflow.report.style import BLUE, GREEN, GREY, ORANGE, PURPLE, label_along, panels
from smapflow.report.views import coloured_view
from smapflow.report.wording import rows_of
from smapflow.results import Results
from smapflow.settings import System

MOST_ROWS, MOST_POINTS = 12, 3000
CANDIDATE_P = 0.05  # against regrouped samples alone
SYSTEM_COLOURS = BLUE, ORANGE


def residue_differences(results: Results, settings: System) -> Figure | None:
    """How surely each residue differs, in its own shape and in its distances to other residues.
    Sampling alone does not explain a point above the dashed line.
    """
    assert results.comparison
    table, threshold = results.comparison.differences_residues, results.comparison.summary.threshold
    if threshold is None:
        return None
    figure, (axes,) = panels()
    axes.plot(table["shape_score"], "o", color=GREEN, ms=5, label="own shape")
    axes.plot(table["surroundings_score"], "^", color=PURPLE, ms=5, label="surroundings")
    axes.axhline(threshold, color="black", ls="--", lw=1, label="score to beat")
    axes.set(ylabel="Score (standard errors)", ylim=(0, None))
    label_along(axes, residue_names(results.atoms))
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def effect_changes(results: Results, settings: System) -> Figure | None:
    """The change in each residue's effect from the first system to the second, with its 95%
    interval. Coloured changes stand after allowing for the number of atoms and residues.
    """
    table = results.table("./changed_effects_residues")
    if table.empty:
        return None
    figure, (axes,) = panels()
    colours = np.where(table["significant"], PURPLE, GREY)
    axes.vlines(table.index, 100 * table["low"], 100 * table["high"], colours)
    axes.scatter(table.index, 100 * table["change"], 20, colours)
    axes.axhline(0, color="black", lw=1)
    axes.set_ylabel("Change (percentage points)")
    label_along(axes, residue_names(results.atoms))
    return figure


def joint_landscape(results: Results, settings: System) -> Figure | None:
    """Each system's frames on the landscape of both, over the other's in grey, and the share of
    its time that it spends in each state, with a standard error.
    """
    assert results.comparison
    frames, shares = results.table("landscape/frames"), results.table("./state_shares")
    if frames.empty or shares.empty:
        return None
    sides = results.comparison.summary.systems
    points = frames.filter(regex=r"^learned_[12]$").to_numpy()[:, [0, -1]]
    clouds = [evenly_spaced(each, MOST_POINTS) for each in np.split(points, [sides[0].frames])]
    figure, (*maps, bars) = panels(3)
    for number, (which, colour) in enumerate(zip(("first", "second"), SYSTEM_COLOURS, strict=True)):
        for cloud, shade in (clouds[1 - number], "0.85"), (clouds[number], colour):
            maps[number].scatter(*cloud.T, 4, shade, lw=0, rasterized=True)
        maps[number].set_title(sides[number].name, color=colour, weight="bold")
        maps[number].set(xlabel="Slow coordinate 1", ylabel="Slow coordinate 2")
        share, error = (100 * shares[f"share_{which}{part}"] for part in ("", "_error"))
        bars.bar(shares["state"] + 0.4 * number - 0.2, share, 0.4, yerr=error, color=colour)
    bars.set(xlabel="State", ylabel="Share of the frames (%)", xticks=shares["state"], ylim=0)
    return figure


FIGURES = (residue_differences, effect_changes, joint_landscape)


def context(results: Results, settings: System) -> dict[str, Any]:
    found = results.comparison
    assert found
    threshold = found.summary.threshold
    of_atoms, of_residues = atom_names(results.atoms), residue_names(results.atoms)
    atoms = found.differences_atoms.assign(label=of_atoms).sort_values("rank")
    residues = found.differences_residues.assign(label=of_residues).sort_values("rank")
    residues["ends"] = [[of_atoms[atom] for atom in each] for each in residues["atoms"]]
    effects = results.table("./changed_effects_residues")
    if not effects.empty:
        effects = effects.assign(label=of_residues).query("significant").sort_values("p_value")
    return {
        "summary": found.summary,
        "first": found.summary.systems[0],
        "second": found.summary.systems[1],
        "noun": atom_noun(results.atoms),
        "residues": _leading(residues[residues["significant"]]),
        "candidates": _leading(residues[residues["p_value"] <= CANDIDATE_P]),
        "atoms": _leading(atoms[atoms["significant"]]),
        "effects_summary": found.effects_summary,
        "effects": _leading(effects),
        "shares": rows_of(results.table("./state_shares")) if results.landscape else [],
        "unmatched": _unmatched(found.unmatched),
        "view": None if threshold is None else _differences_view(results, threshold),
    }


def _leading(table: pd.DataFrame) -> list[dict[str, Any]]:
    return rows_of(table.head(MOST_ROWS))


def _unmatched(table: pd.DataFrame) -> dict[str, list[str]]:
    """By system: the residues that have no partner, and the atoms that others lack."""
    listed: dict[str, list[str]] = {}
    labels = table["chain"] + ":" + table["residue_name"] + table["residue"]
    for (system, label), rows in table.groupby(["system", labels], sort=False):
        atoms = "" if rows["whole_residue"].all() else f" ({', '.join(rows['name'])})"
        listed.setdefault(system, []).append(label + atoms)
    return listed


def _differences_view(results: Results, threshold: float) -> dict[str, Any]:
    atoms, residues = (results.table(f"./differences_{of}") for of in ("atoms", "residues"))
    leading = (table[table["significant"]].sort_values("rank").index for table in (atoms, residues))
    view = coloured_view(results.atoms, atoms["score"], residues["score"], *leading)
    return view | {"limit": max(view["limit"], round(threshold, 1))}  # so that noise stays pale
