"""The report on the landscape stage. A figure gives None where there is nothing to draw."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from smapflow.frames import evenly_spaced
from smapflow.landscape.skeleton import CENTRE, skeleton_of
from smapflow.landscape.surface import free_energy_grid
from smapflow.report.style import BLUE, GREY, ORANGE, panels
from smapflow.report.views import lying_flat
from smapflow.report.wording import rows_of
from smapflow.results import Results
from smapflow.settings import System
from smapflow.summaries.landscape import NOTHING, TOO_SHORT, LandscapeSummary

SPACES = {"tica": "TICA", "learned": "Learned"}
MODELS = {
    "encoder": "the encoder",
    "vampnet_torsions": "a VAMPnet on backbone torsions",
    "tica_backbone": "TICA on backbone positions",
    "tica_heavy": "TICA on all positions",
    "tica_torsions": "TICA on backbone torsions",
    "tica_distances": "TICA on distances between residues",
    "tica_internal": "TICA on all torsions and distances",
}
MOST_POINTS = 20_000
MOST_STATE_ATOMS = 600  # beyond it, a state is drawn as a trace through its residues


def plane(frames: pd.DataFrame, space: str) -> NDArray[np.float64]:
    """The two slowest coordinates, or the only one twice."""
    return np.column_stack([frames[f"{space}_1"], frames.get(f"{space}_2", frames[f"{space}_1"])])


def free_energy(results: Results, settings: System) -> Figure | None:
    """−RT ln of the share of frames, over each model's two slowest coordinates. Numbers mark the
    states' representative frames.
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
    """Left: implied timescales of a Markov model on TICA, by which the lag is chosen. Right: the
    Chapman-Kolmogorov test, with predictions as lines and observations as points.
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
        axes.legend()
    return figure


def _draw_scan(axes: Axes, scan: pd.DataFrame, summary: LandscapeSummary) -> None:
    unit, factor = _time_unit(summary)
    lags = scan.pop("lag") * factor
    axes.plot(lags, scan.to_numpy() * factor, marker=".")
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
        "differences": rows_of(results.table("landscape/differences")),
        "mapping_scores": [row["vamp2"] for row in rows_of(results.table("landscape/mappings"))],
        "model_names": MODELS,
        "time_unit": _time_unit(results.landscape.summary),
        "view": _landscape_view(results),
    }


def _time_unit(summary: LandscapeSummary) -> tuple[str, float]:
    """The unit that times are shown in, and the factor to it."""
    return ("ns", 1e-3) if summary.time_unit == "ps" else ("frames", 1)


def _landscape_view(results: Results) -> dict[str, Any] | None:
    frames, atoms = results.table("landscape/frames"), results.atoms
    representatives = results.table("landscape/states")["frame"].to_numpy()
    shown = np.union1d(evenly_spaced(np.arange(len(frames["frame"])), MOST_POINTS), representatives)
    is_small = len(atoms) <= MOST_STATE_ATOMS and len(atoms.bonds) > 0
    drawn = np.arange(len(atoms)) if is_small else skeleton_of(atoms).nodes[:, CENTRE]
    trace = np.flatnonzero(atoms.chains[drawn][1:] == atoms.chains[drawn][:-1])
    coordinates = results.prepared.coordinates
    return {
        **{name: frames[name].to_numpy()[shown] for name in ("run", "state")},
        "frame": frames.get("frame_in_run", frames["frame"]).to_numpy()[shown],
        "time": frames["time_ps"].to_numpy()[shown],
        "spaces": [
            (name, plane(frames, space)[shown].T.round(3)) for space, name in SPACES.items()
        ],
        "representatives": representatives,
        "structures": [lying_flat(coordinates[frame][drawn]) for frame in representatives],
        "bonds": (atoms.bonds if is_small else np.column_stack([trace, trace + 1])),
    }
