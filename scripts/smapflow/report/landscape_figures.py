"""Figures of the landscape stage. Each gives None where there is nothing to draw."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from smapflow.landscape.surface import free_energy_grid
from smapflow.report.results import Results
from smapflow.report.style import BLUE, GREY, ORANGE, panels

SPACES = {"tica": "TICA", "learned": "Learned"}


def plane(frames: dict[str, NDArray[Any]], space: str) -> NDArray[np.float64]:
    """The two slowest coordinates, or the only one twice."""
    return np.column_stack([frames[f"{space}_1"], frames.get(f"{space}_2", frames[f"{space}_1"])])


def free_energy(results: Results) -> Figure | None:
    if not results.frames:
        return None
    figure, all_axes = panels(2)
    figure.set_figheight(3.6)
    representatives = results.table("landscape/states")["frame"].astype(int)
    for axes, (space, name) in zip(all_axes, SPACES.items(), strict=True):
        points = plane(results.frames, space)
        x, y, energies = free_energy_grid(points, results.settings["system"]["temperature"])
        mesh = axes.pcolormesh(x, y, energies.T, cmap="viridis", rasterized=True)
        for state, point in enumerate(points[representatives], 1):
            axes.text(
                *point,
                str(state),
                ha="center",
                va="center",
                weight="bold",
                path_effects=[withStroke(linewidth=3, foreground="white")],
            )
        axes.set(xlabel=f"{name} coordinate 1 (no unit)", ylabel=f"{name} coordinate 2 (no unit)")
        figure.colorbar(mesh, label="Free energy (kJ/mol)")
    return figure


def timescales(results: Results) -> Figure | None:
    summary = results.summary("landscape/summary")
    scan = results.table("landscape/implied_timescales")
    if not summary:
        return None
    unit, factor = results.time_unit
    figure, (implied, models) = panels(2)
    lags = scan.pop("lag", np.array([summary["lag"]])) * factor
    for curve in scan.values():
        implied.plot(lags, curve * factor, marker=".")
    implied.plot(lags, lags, color=GREY, label="the lag itself")
    implied.axvline(summary["lag"] * factor, color="black", ls="--", label="lag used")
    implied.set(
        xscale="log",
        yscale="log",
        title="TICA on torsions",
        xlabel=f"Lag ({unit})",
        ylabel=f"Implied timescale ({unit})",
    )
    # Plain numbers, since formulas are switched off.
    for axis in implied.xaxis, implied.yaxis:
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")
    implied.legend()
    for (name, model), marker in zip(summary["models"].items(), "osD^", strict=False):
        values = np.array(model["timescales"], float) * factor
        models.plot(
            np.arange(len(values)) + 1,
            values,
            marker=marker,
            label=name.replace("tica_", "TICA on "),
        )
    models.set(
        title="At the lag used",
        xlabel="Process",
        ylabel=f"Timescale ({unit})",
        xticks=range(1, summary["dimensions"] + 1),
        ylim=(0, None),
    )
    models.legend()
    return figure


def mapping_dynamics(results: Results) -> Figure | None:
    rows = results.table("landscape/mappings")
    if not rows:
        return None
    figure, (axes,) = panels()
    figure.set_figheight(1.9)
    colours = [{"optimised": BLUE, "random": GREY}.get(name, ORANGE) for name in rows["name"]]
    axes.scatter(rows["vamp2"], rows["name"].astype(str), 25, colours, alpha=0.7, lw=0)
    axes.margins(y=0.2)
    axes.set_xlabel("Held-out VAMP-2 (no unit; 1 sees no dynamics)")
    return figure
