"""The report on the landscape stage. A figure gives None where there is nothing to draw."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from smapflow.frames import evenly_spaced
from smapflow.landscape.surface import free_energy_grid
from smapflow.report.style import BLUE, GREY, ORANGE, panels
from smapflow.report.views import lying_flat
from smapflow.report.wording import rows_of
from smapflow.results import Results
from smapflow.settings import System
from smapflow.summaries.landscape import LandscapeSummary

SPACES = {"tica": "TICA", "learned": "Learned"}
MOST_POINTS = 20_000
MOST_STATE_ATOMS = 600  # beyond it, a state is drawn as its Cα trace


def plane(frames: pd.DataFrame, space: str) -> NDArray[np.float64]:
    """The two slowest coordinates, or the only one twice."""
    return np.column_stack([frames[f"{space}_1"], frames.get(f"{space}_2", frames[f"{space}_1"])])


def free_energy(results: Results, settings: System) -> Figure | None:
    """Free energy over the two slowest TICA and learned coordinates. Numbers mark each state's
    representative frame.
    """
    frames = results.table("landscape/frames")
    figure, all_axes = panels(2)
    figure.set_figheight(3.6)
    representatives = results.table("landscape/states")["frame"].to_numpy()
    for axes, (space, name) in zip(all_axes, SPACES.items(), strict=True):
        points = plane(frames, space)
        x, y, energies = free_energy_grid(points, settings.temperature)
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


def timescales(results: Results, settings: System) -> Figure | None:
    """Implied timescales by lag (left), and each model's on the fitted frames (right)."""
    assert results.landscape
    summary = results.landscape.summary
    scan = results.table("landscape/implied_timescales")
    unit, factor = _time_unit(summary)
    figure, (implied, models) = panels(2)
    lags = scan.pop("lag") * factor
    for curve in scan.to_numpy().T:
        implied.plot(lags, curve * factor, marker=".")
    implied.plot(lags, lags, color=GREY, label="the lag itself")
    implied.axvline(summary.lag * factor, color="black", ls="--", label="lag used")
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
    for (name, model), marker in zip(summary.models.items(), "osD^", strict=False):
        values = np.array(model.timescales, float) * factor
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
        xticks=range(1, summary.dimensions + 1),
        ylim=(0, None),
    )
    models.legend()
    return figure


def mapping_dynamics(results: Results, settings: System) -> Figure | None:
    """How much of the slow dynamics a linear model finds in the distances among each mapping's
    atoms.
    """
    rows = results.table("landscape/mappings")
    if rows.empty:
        return None
    figure, (axes,) = panels()
    figure.set_figheight(1.9)
    colours = [{"optimised": BLUE, "random": GREY}.get(name, ORANGE) for name in rows["name"]]
    axes.scatter(rows["vamp2"], rows["name"].astype(str), 25, colours, alpha=0.7, lw=0)
    axes.margins(y=0.2)
    axes.set_xlabel("Held-out VAMP-2 (no unit; 1 sees no dynamics)")
    return figure


FIGURES = (free_energy, timescales, mapping_dynamics)


def context(results: Results, settings: System) -> dict[str, Any]:
    assert results.landscape
    return {
        "summary": results.landscape.summary,
        "states": rows_of(results.landscape.states),
        "time_unit": _time_unit(results.landscape.summary),
        "view": _landscape_view(results),
    }


def _time_unit(summary: LandscapeSummary) -> tuple[str, float]:
    """The unit that times are shown in, and the factor to it."""
    return ("ns", 1e-3) if summary.time_unit == "ps" else ("frames", 1)


def _landscape_view(results: Results) -> dict[str, Any] | None:
    frames, protein = results.table("landscape/frames"), results.atoms
    representatives = results.table("landscape/states")["frame"].to_numpy()
    shown = np.union1d(evenly_spaced(np.arange(len(frames["frame"])), MOST_POINTS), representatives)
    drawn = np.flatnonzero((protein.names == "CA") | (len(protein) <= MOST_STATE_ATOMS))
    trace = np.flatnonzero(protein.chains[drawn][1:] == protein.chains[drawn][:-1])
    coordinates = results.prepared.coordinates
    return {
        **{name: frames[name].to_numpy()[shown] for name in ("frame", "run", "state")},
        "time": frames["time_ps"].to_numpy()[shown],
        "spaces": [
            (name, plane(frames, space)[shown].T.round(3)) for space, name in SPACES.items()
        ],
        "representatives": representatives,
        "structures": [lying_flat(coordinates[frame][drawn]) for frame in representatives],
        "bonds": (
            protein.bonds if len(drawn) == len(protein) else np.column_stack([trace, trace + 1])
        ),
    }
