"""Figures of the surrogate stage. Each gives None where there is nothing to draw."""

import numpy as np
from matplotlib.figure import Figure

from smapflow.report.results import Results
from smapflow.report.style import BLUE, GREY, KIND_COLOURS, ORANGE, panels
from smapflow.surrogate.labels import SPLITS


def predictions(results: Results) -> Figure | None:
    rows, summary = results.table("surrogate/predictions"), results.summary("surrogate/summary")
    if not rows:
        return None
    figure, all_axes = panels(3, sharex=True, sharey=True)
    for axes, split in zip(all_axes, SPLITS, strict=True):
        for kind, colour in KIND_COLOURS.items():
            if (shown := (rows["split"] == split) & (rows["kind"] == kind)).any():
                axes.scatter(
                    rows["value"][shown],
                    rows[summary["chosen"]][shown],
                    7,
                    colour,
                    lw=0,
                    label=kind,
                    rasterized=True,
                )
        axes.axline((rows["value"].mean(),) * 2, slope=1, color="black", lw=0.6)
        axes.set(title=split.capitalize(), xlabel=f"Exact {results.quantity}")
    all_axes[0].set_ylabel(f"Predicted {results.quantity}")
    all_axes[0].legend(markerscale=2)
    return figure


def prediction_distributions(results: Results) -> Figure | None:
    rows, summary = results.table("surrogate/predictions"), results.summary("surrogate/summary")
    if not rows:
        return None
    figure, all_axes = panels(3, sharex=True)
    edges = np.histogram_bin_edges(rows["value"], 30)
    for axes, split in zip(all_axes, SPLITS, strict=True):
        axes.hist(rows["value"][rows["split"] == split], edges, color=GREY, label="exact")
        axes.hist(
            rows[summary["chosen"]][rows["split"] == split],
            edges,
            color=BLUE,
            histtype="step",
            label="predicted",
        )
        axes.set(title=split.capitalize(), xlabel=results.quantity, ylabel="Mappings")
    all_axes[0].legend()
    return figure


def learning_curves(results: Results) -> Figure | None:
    names = results.summary("surrogate/summary").get("models", [])
    histories = {name: results.table(f"surrogate/models/{name}") for name in names}
    histories = {
        name: history
        for name, history in (histories | {"encoder": results.table("landscape/training")}).items()
        if history
    }
    if not histories:
        return None
    figure, all_axes = panels(len(histories))
    for axes, (name, history) in zip(all_axes, histories.items(), strict=True):
        for split, colour in ("training", GREY), ("validation", BLUE):
            axes.plot(history["epoch"], history[split], color=colour, label=split)
        axes.set(title=name, xlabel="Epoch", ylabel="Loss (no unit)")
    all_axes[0].legend()
    return figure


def timings(results: Results) -> Figure | None:
    models = results.summary("surrogate/summary").get("models")
    if not models:
        return None
    seconds = {name: model["seconds_per_mapping"] for name, model in models.items()}
    if exact := results.summary("surrogate/rescored").get("seconds_per_mapping"):
        seconds["exact S_map"] = exact
    figure, (axes,) = panels()
    figure.set_figheight(1.9)
    bars = axes.barh(
        list(seconds), np.array(list(seconds.values())) * 1e6, color=[BLUE] * len(models) + [ORANGE]
    )
    axes.bar_label(bars, fmt=" {:,.1f}")
    axes.set_xlabel("Time per mapping (µs)")
    return figure


def density_of_states(results: Results) -> Figure | None:
    density, rescored = results.table("surrogate/density"), results.table("surrogate/rescored")
    if not density:
        return None
    figure, all_axes = panels(2 if rescored else 1)
    centres, axes = (density["low"] + density["high"]) / 2, all_axes[0]
    axes.plot(centres, density["ln_g"], color=BLUE, label="Wang-Landau")
    axes.plot(centres, density["ln_g_random"], "o", ms=3, color=ORANGE, label="random mappings")
    axes.set(xlabel=f"Predicted {results.quantity}", ylabel="ln (mappings per bin)")
    axes.legend()
    if rescored:
        axes = all_axes[1]
        axes.scatter(rescored["predicted"], rescored["smap"], 8, BLUE, lw=0)
        axes.axline((centres[0],) * 2, slope=1, color="black", lw=0.6)
        if trusted := results.summary("surrogate/rescored")["trusted_range"]:
            axes.axvspan(
                *trusted, color=GREY, alpha=0.2, lw=0, label="surrogate is right on average"
            )
            axes.legend()
        axes.set(xlabel=f"Predicted {results.quantity}", ylabel=f"Exact {results.quantity}")
    return figure
