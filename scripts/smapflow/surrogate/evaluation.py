"""Scoring the models, and choosing one on the validation split."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smapflow.summaries.surrogate import Fit, ModelFit, SplitFit, SurrogateSummary
from smapflow.surrogate.labels import SPLITS, LabelledSet
from smapflow.surrogate.model import Surrogate
from smapflow.surrogate.rescoring import timed

STANDARD_ERRORS = 2


def fit_of(values: NDArray[np.float64], predicted: NDArray[np.float64]) -> Fit:
    errors = predicted - values
    r2 = 1 - float(np.square(errors).mean() / (values.var() or np.nan))
    return Fit(mappings=len(values), r2=r2, mae=float(np.abs(errors).mean()))


def beats_the_mean(values: NDArray[np.float64], predicted: NDArray[np.float64]) -> bool:
    """By more than chance would, since the best of several useless models often has R² > 0."""
    gains = np.square(values - values.mean()) - np.square(values - predicted)
    return bool(gains.mean() > STANDARD_ERRORS * gains.std() / np.sqrt(len(gains)))


def evaluate_models(
    models: Mapping[str, Surrogate], labels: LabelledSet, splits: NDArray[np.str_]
) -> tuple[SurrogateSummary, dict[str, NDArray[Any]]]:
    """A summary with every model's scores, and a table of their predictions."""
    predictions, summaries = {}, {}
    for name, model in models.items():
        predictions[name], seconds_each = timed(model.predict_unchecked, labels.mappings)
        summaries[name] = ModelFit(
            seconds_per_mapping=seconds_each,
            **{split: _by_kind(labels, predictions[name], splits == split) for split in SPLITS},
        )
    validation = splits == "validation"
    chosen = min(
        models,
        key=lambda name: np.nan_to_num(
            np.square(predictions[name] - labels.values)[validation].mean(), nan=np.inf
        ),
    )
    summary = SurrogateSummary(
        chosen=chosen,
        better_than_mean=beats_the_mean(labels.values[validation], predictions[chosen][validation]),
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
    labels: LabelledSet, predicted: NDArray[np.float64], rows: NDArray[np.bool_]
) -> SplitFit:
    kinds = set(labels.kinds[rows].tolist()) - {"given"}
    subsets = {kind: rows & (labels.kinds == kind) for kind in kinds}
    fits: dict[str, Any] = {
        kind: fit_of(labels.values[own], predicted[own]) for kind, own in subsets.items()
    }
    return SplitFit(**vars(fit_of(labels.values[rows], predicted[rows])), **fits)
