"""The report on the landscape stage. A figure gives None where there is nothing to draw."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from smapflow.frames import evenly_spaced
from smapflow.landscape.surface import free_energy_grid
from smapflow.report.names import mapping_name
from smapflow.report.style import BLUE, GREY, ORANGE, panels
from smapflow.report.views import molecule_view
from smapflow.report.wording import rows_of
from smapflow.results import Results
from smapflow.settings import System
from smapflow.summaries.landscape import NOTHING, TOO_SHORT, LandscapeSummary

SPACES = {"tica": "TICA", "learned": "Network"}
MODELS = {
    "encoder": "the graph network",
    "vampnet_torsions": "a small network (VAMPnet) on backbone torsions",
    "tica_backbone": "TICA on backbone positions",
    "tica_heavy": "TICA on all positions",
    "tica_torsions": "TICA on backbone torsions",
    "tica_distances": "TICA on distances between residues",
    "tica_internal": "TICA on all torsions and distances",
}
MOST_POINTS = 20_000


def plane(frames: pd.DataFrame, space: str) -> NDArray[np.float64]:
    """The two slowest coordinates, or the only one twice."""
    return np.column_stack([frames[f"{space}_1"], frames.get(f"{space}_2", frames[f"{space}_1"])])


def free_energy(results: Results, settings: System) -> Figure | None:
    """The free energy, −RT ln of the share of frames, over the two slowest coordinates. Numbers
    mark the states' representative frames.
    """
    assert results.landscape
    summary, frames = results.landscape.summary, results.table("landscape/frames")
    models = {"tica": f"tica_{summary.features}", "learned": "encoder"}
    spaces = [space for space, model in models.items() if summary.models[model].confirmed != 0]
    if summary.resolution == NOTHING or not spaces:
        return None
    figure, all_axes = panels(len(spaces))
    figure.set_figheight(3.6)
    representatives = results.table("landscape/states")["frame"].to_numpy()
    caveat = ", not converged" if summary.resolution == TOO_SHORT else ""
    for axes, space in zip(all_axes, spaces, strict=True):
        points, name = plane(frames, space), SPACES[space]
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
        figure.colorbar(mesh, label=f"Free energy (kJ/mol){caveat}")
    return figure


def timescales(results: Results, settings: System) -> Figure | None:
    """The timescales that a Markov model on TICA gives at each lag, which should level off. Where
    there is a Chapman-Kolmogorov test, its predictions are lines and its observations points.
    """
    assert results.landscape
    summary = results.landscape.summary
    if summary.resolution == NOTHING:
        return None
    figure, all_axes = panels(1 if summary.chapman_kolmogorov is None else 2)
    _draw_scan(all_axes[0], results.table("landscape/implied_timescales"), summary)
    if summary.chapman_kolmogorov is not None:
        _draw_test(all_axes[1], results.table("landscape/chapman_kolmogorov"), summary)
    for axes in all_axes:
        axes.set(xscale="log", xlabel=f"Lag ({_time_unit(summary)[0]})")
        # Plain numbers, since formulas are switched off.
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _draw_scan(axes: Axes, scan: pd.DataFrame, summary: LandscapeSummary) -> None:
    unit, factor = _time_unit(summary)
    lags = scan.pop("lag") * factor
    for process, times in enumerate(scan.to_numpy().T, 1):
        axes.plot(lags, times * factor, marker=".", label=f"process {process}")
    axes.plot(lags, lags, color=GREY, label="the lag itself")
    axes.axvline(summary.lag * factor, color="black", ls="--", label="lag used")
    axes.set(yscale="log", ylabel=f"Implied timescale ({unit})")


def _draw_test(axes: Axes, test: pd.DataFrame, summary: LandscapeSummary) -> None:
    for state, rows in test.groupby("state"):
        lags = rows["lag"] * _time_unit(summary)[1]
        (line,) = axes.plot(lags, rows["predicted"], label=f"state {state}")
        axes.errorbar(lags, rows["observed"], rows["observed_error"], fmt=".", c=line.get_color())
    axes.set(ylabel="Probability of the same state", ylim=(0, 1.05))


def mapping_dynamics(results: Results, settings: System) -> Figure | None:
    """How much of the slow dynamics a linear model finds in the distances among each mapping's
    atoms.
    """
    rows = results.table("landscape/mappings")
    assert results.landscape
    if rows.empty or results.landscape.summary.resolution == NOTHING:
        return None
    figure, (axes,) = panels()
    figure.set_figheight(1.9)
    colours = [{"optimised": BLUE, "random": GREY}.get(name, ORANGE) for name in rows["name"]]
    axes.scatter(rows["vamp2"], rows["name"].map(mapping_name), 25, colours, alpha=0.7, lw=0)
    axes.margins(y=0.2)
    axes.set_xlabel("Held-out VAMP-2 (no unit; 1 sees no dynamics)")
    return figure


FIGURES = (free_energy, timescales, mapping_dynamics)


def context(results: Results, settings: System) -> dict[str, Any]:
    assert results.landscape
    return {
        "summary": results.landscape.summary,
        "states": rows_of(results.landscape.states),
        "differences": rows_of(results.table("landscape/differences")),
        "mapping_scores": [row["vamp2"] for row in rows_of(results.table("landscape/mappings"))],
        "model_names": MODELS,
        "time_unit": _time_unit(results.landscape.summary),
        "view": {"frames": _frames_view(results), "states": _states_view(results)},
    }


def _time_unit(summary: LandscapeSummary) -> tuple[str, float]:
    """The unit that times are shown in, and the factor to it."""
    return ("ns", 1e-3) if summary.time_unit == "ps" else ("frames", 1)


def _frames_view(results: Results) -> dict[str, Any]:
    frames = results.table("landscape/frames")
    representatives = results.table("landscape/states")["frame"]
    shown = frames.iloc[
        np.union1d(evenly_spaced(frames.index.to_numpy(), MOST_POINTS), representatives)
    ]
    columns = {"run": "run", "state": "state", "frame": "frame_in_run", "time": "time_ps"}
    return {
        **{name: shown[column].to_numpy() for name, column in columns.items()},
        "planes": [
            {"name": name, "points": plane(shown, space).T.round(3)}
            for space, name in SPACES.items()
        ],
    }


def _states_view(results: Results) -> dict[str, Any]:
    representatives = results.table("landscape/states")["frame"].to_numpy()
    return molecule_view(results.atoms, results.prepared.coordinates[representatives])
