"""Scoring the models, and choosing one on the validation split."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smapflow.summaries.surrogate import Fit, ModelFit, SplitFit, SurrogateSummary
from smapflow.surrogate.labels import NO_RUN, SPLITS, LabelledSet

STANDARD_ERRORS = 2
RESAMPLES, FEWEST_RESAMPLED = 1000, 10


@dataclass(frozen=True)
class Predictions:
    """One model's values for all labelled mappings."""

    values: NDArray[np.float64]
    seconds_per_mapping: float


def fit_of(
    values: NDArray[np.float64],
    predicted: NDArray[np.float64],
    groups: NDArray[np.int64] | None = None,
) -> Fit:
    """With the rows' `groups` of relatives, R² gets an interval."""
    errors = predicted - values
    return Fit(
        mappings=len(values),
        r2=1 - float(np.square(errors).mean() / (values.var() or np.nan)),
        mae=float(np.abs(errors).mean()),
        r2_interval=None if groups is None else _r2_interval(values, errors, groups),
    )


def _r2_interval(
    values: NDArray[np.float64], errors: NDArray[np.float64], groups: NDArray[np.int64]
) -> list[float] | None:
    """The middle 95% of a bootstrap that draws whole groups."""
    _, groups = np.unique(groups, return_inverse=True)
    count, centred = groups.max() + 1, values - values.mean()
    if count < FEWEST_RESAMPLED or not np.ptp(values):
        return None
    terms = np.ones(len(values)), centred, centred**2, errors**2
    drawn = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    rows, sums, squares, misses = (np.bincount(groups, term)[drawn].sum(axis=1) for term in terms)
    spreads = squares - sums**2 / rows
    return list(np.percentile(1 - misses[spreads > 0] / spreads[spreads > 0], [2.5, 97.5]).tolist())


def beats_the_mean(values: NDArray[np.float64], predicted: NDArray[np.float64]) -> bool:
    """By more than chance would, since the best of several useless models often has R² > 0."""
    gains = np.square(values - values.mean()) - np.square(values - predicted)
    return bool(gains.mean() > STANDARD_ERRORS * gains.std() / np.sqrt(len(gains)))


def evaluate_models(
    models: Mapping[str, Predictions], labels: LabelledSet, splits: NDArray[np.str_]
) -> tuple[SurrogateSummary, dict[str, NDArray[Any]]]:
    """A summary with every model's scores, and a table of their predictions."""
    predictions = {name: model.values for name, model in models.items()}
    summaries = {
        name: ModelFit(
            seconds_per_mapping=model.seconds_per_mapping,
            **{split: _by_kind(labels, model.values, splits, split) for split in SPLITS},
        )
        for name, model in models.items()
    }
    validation = splits == "validation"
    weights = labels.weights[validation]
    chosen = min(
        models,
        key=lambda name: np.nan_to_num(
            weights @ np.square(predictions[name] - labels.values)[validation], nan=np.inf
        ),
    )
    # Telling a run's outliers from the rest is easy, and says nothing of typical mappings.
    unrelated = validation & (labels.runs == NO_RUN)
    judged = unrelated if unrelated.sum() >= FEWEST_RESAMPLED else validation
    summary = SurrogateSummary(
        chosen=chosen,
        better_than_mean=beats_the_mean(labels.values[judged], predictions[chosen][judged]),
        sites=labels.mappings.shape[1],
        models=summaries,
    )
    runs = np.where(labels.runs < 0, np.nan, labels.runs.astype(object))
    table = {
        "split": splits,
        "kind": labels.kinds,
        "run": runs,
        "value": labels.values,
        **predictions,
        "atoms": labels.mappings,
    }
    return summary, table


def _by_kind(
    labels: LabelledSet, predicted: NDArray[np.float64], splits: NDArray[np.str_], split: str
) -> SplitFit:
    def fit_on(rows: NDArray[np.bool_]) -> Fit:
        groups = labels.groups[rows] if split == "test" else None
        return fit_of(labels.values[rows], predicted[rows], groups)

    rows = splits == split
    kinds = set(labels.kinds[rows].tolist()) - {"given"}
    fits: dict[str, Any] = {kind: fit_on(rows & (labels.kinds == kind)) for kind in kinds}
    return SplitFit(**vars(fit_on(rows)), **fits)
