"""Scoring the models, and choosing one on the validation split."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smapflow.search.walkers import timed
from smapflow.surrogate.labels import SPLITS, LabelledSet
from smapflow.surrogate.model import Surrogate

STANDARD_ERRORS = 2


def scores(values: NDArray[np.float64], predicted: NDArray[np.float64]) -> dict[str, float]:
    errors = predicted - values
    return {
        "mappings": len(values),
        "r2": 1 - float(np.square(errors).mean() / (values.var() or np.nan)),
        "mae": float(np.abs(errors).mean()),
    }


def beats_the_mean(values: NDArray[np.float64], predicted: NDArray[np.float64]) -> bool:
    """By more than chance would, since the best of several useless models often has R² > 0."""
    gains = np.square(values - values.mean()) - np.square(values - predicted)
    return bool(gains.mean() > STANDARD_ERRORS * gains.std() / np.sqrt(len(gains)))


def evaluate(
    models: Mapping[str, Surrogate], labels: LabelledSet, splits: NDArray[np.str_]
) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """A summary with every model's scores, and a table of their predictions."""
    predictions, summaries = {}, {}
    for name, model in models.items():
        predictions[name], seconds_each = timed(model.predict_unchecked, labels.mappings)
        summaries[name] = {
            "seconds_per_mapping": seconds_each,
            **{split: _by_kind(labels, predictions[name], splits == split) for split in SPLITS},
        }
    validation = splits == "validation"
    chosen = min(
        models,
        key=lambda name: np.nan_to_num(
            np.square(predictions[name] - labels.values)[validation].mean(), nan=np.inf
        ),
    )
    summary = {
        "chosen": chosen,
        "better_than_mean": beats_the_mean(
            labels.values[validation], predictions[chosen][validation]
        ),
        "sites": labels.mappings.shape[1],
        "models": summaries,
    }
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
) -> dict[str, Any]:
    subsets = {
        kind: rows & (labels.kinds == kind)
        for kind in sorted(set(labels.kinds[rows].tolist()) - {"given"})
    }
    return {
        **scores(labels.values[rows], predicted[rows]),
        **{
            kind: scores(labels.values[subset], predicted[subset])
            for kind, subset in subsets.items()
        },
    }
