"""The report on the surrogate stage. A figure gives None where there is nothing to draw."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from smapflow.report.style import BLUE, GREY, KIND_COLOURS, ORANGE, panels
from smapflow.report.wording import quantity, sentence_case
from smapflow.results import Results
from smapflow.settings import System
from smapflow.summaries.surrogate import DensitySummary, RescoredSummary
from smapflow.surrogate.labels import SPLITS

MODELS = {
    "ridge": "ridge regression",
    "mlp": "a plain neural network",
    "embedding": "an embedding network",
    "paper": "the published graph network",
}
SPLIT_NAMES = dict(zip(SPLITS, ("Training", "Validation", "Test"), strict=True))
KIND_NAMES = {"intermediate": "during a search", "optimised": "found by a search"}


def predictions(results: Results, settings: System) -> Figure | None:
    """The chosen model's predictions against exact values. On the line, the two are equal."""
    assert results.surrogate
    rows, chosen = results.surrogate.predictions, results.surrogate.summary.chosen
    figure, all_axes = panels(3, sharex=True, sharey=True)
    for axes, split in zip(all_axes, SPLITS, strict=True):
        for kind, colour in KIND_COLOURS.items():
            if (shown := (rows["split"] == split) & (rows["kind"] == kind)).any():
                axes.scatter(
                    rows["value"][shown],
                    rows[chosen][shown],
                    7,
                    colour,
                    lw=0,
                    label=KIND_NAMES.get(kind, kind),
                    rasterized=True,
                )
        axes.axline((rows["value"].mean(),) * 2, slope=1, color="black", lw=0.6)
        axes.set(title=f"{SPLIT_NAMES[split]} mappings", xlabel=f"Exact {quantity(results)}")
    all_axes[0].set_ylabel(f"Predicted {quantity(results)}")
    all_axes[0].legend(markerscale=2)
    return figure


def prediction_distributions(results: Results, settings: System) -> Figure | None:
    """The distributions of exact values, and of the chosen model's predictions."""
    assert results.surrogate
    rows, chosen = results.surrogate.predictions, results.surrogate.summary.chosen
    figure, all_axes = panels(3, sharex=True)
    edges = np.histogram_bin_edges(rows["value"], 30)
    for axes, split in zip(all_axes, SPLITS, strict=True):
        axes.hist(rows["value"][rows["split"] == split], edges, color=GREY, label="exact")
        axes.hist(
            rows[chosen][rows["split"] == split],
            edges,
            color=BLUE,
            histtype="step",
            label="predicted",
        )
        axes.set(
            title=f"{SPLIT_NAMES[split]} mappings", xlabel=quantity(results), ylabel="Mappings"
        )
    all_axes[0].legend()
    return figure


def learning_curves(results: Results, settings: System) -> Figure | None:
    """Each network's error in the course of its training. An epoch is one pass over the training
    mappings, and the weights that did best on the validation mappings are kept.
    """
    assert results.surrogate
    names = results.surrogate.summary.models
    histories = {name: results.table(f"surrogate/models/{name}") for name in names}
    histories = {name: history for name, history in histories.items() if len(history)}
    if not histories:
        return None
    figure, all_axes = panels(len(histories))
    for axes, (name, history) in zip(all_axes, histories.items(), strict=True):
        for split, colour in ("training", GREY), ("validation", BLUE):
            axes.plot(history["epoch"], history[split], color=colour, label=split)
        axes.set(title=sentence_case(MODELS[name]), xlabel="Epoch", ylabel="Loss (no unit)")
    all_axes[0].legend()
    return figure


def timings(results: Results, settings: System) -> Figure | None:
    """The time to evaluate one mapping on the CPU, in batches for the models."""
    assert results.surrogate
    models = results.surrogate.summary.models
    seconds = {MODELS[name]: model.seconds_per_mapping for name, model in models.items()}
    if (exact := _rescored(results)) and exact.seconds_per_mapping:
        seconds["the exact calculation"] = exact.seconds_per_mapping
    figure, (axes,) = panels()
    figure.set_figheight(1.9)
    bars = axes.barh(
        list(seconds), np.array(list(seconds.values())) * 1e6, color=[BLUE] * len(models) + [ORANGE]
    )
    axes.bar_label(bars, fmt=" {:,.1f}")
    axes.set_xlabel("Time per mapping (µs)")
    return figure


def density_of_states(results: Results, settings: System) -> Figure | None:
    """How many mappings have each value, by the surrogate. Where there is a trajectory, samples
    from each bin are rescored exactly.
    """
    density, rescored = results.table("surrogate/density"), results.table("surrogate/rescored")
    if density.empty or not settings.explore:
        return None
    figure, all_axes = panels(2 if len(rescored) else 1)
    centres, axes = (density["low"] + density["high"]) / 2, all_axes[0]
    axes.plot(centres, density["ln_g"], color=BLUE, label="Wang-Landau sampling")
    axes.plot(centres, density["ln_g_random"], "o", ms=3, color=ORANGE, label="random mappings")
    axes.set(xlabel=f"Predicted {quantity(results)}", ylabel="ln (mappings per bin)")
    axes.legend()
    if len(rescored):
        axes = all_axes[1]
        axes.scatter(
            rescored["predicted"], rescored["smap"], 8, BLUE, lw=0, label="sampled mappings"
        )
        axes.axline((centres[0],) * 2, slope=1, color="black", lw=0.6)
        if (exact := _rescored(results)) and (trusted := exact.trusted_range):
            axes.axvspan(
                *trusted, color=GREY, alpha=0.2, lw=0, label="surrogate is right on average"
            )
        axes.legend()
        axes.set(xlabel=f"Predicted {quantity(results)}", ylabel=f"Exact {quantity(results)}")
    return figure


FIGURES = (predictions, density_of_states, prediction_distributions, timings, learning_curves)


def context(results: Results, settings: System) -> dict[str, Any]:
    assert results.surrogate
    return {
        "summary": results.surrogate.summary,
        "model_names": {name: MODELS[name] for name in results.surrogate.summary.models},
        "unit": results.mappings.summary.unit if results.mappings else "",
        "density": settings.explore and results.summary("surrogate/density", DensitySummary),
        "rescored": settings.explore and _rescored(results),
    }


def _rescored(results: Results) -> RescoredSummary | None:
    return results.summary("surrogate/rescored", RescoredSummary)
