"""Labels with a known rule, on the example's 77 heavy atoms."""

import numpy as np

from smapflow.mappings import MappingSpace, masks_of
from smapflow.surrogate.fitting import train_surrogate
from smapflow.surrogate.labels import NO_RUN, LabelledSet

SPACE = MappingSpace(8, np.arange(77))
EFFECTS = np.random.default_rng(0).normal(0, 0.3, 77)


def truth(mappings):
    """Additive, plus a gain for keeping any atom of one side chain."""
    return EFFECTS[mappings].sum(axis=1) - 3 * masks_of(mappings, 77)[:, 9:16].any(axis=1)


def labelled(values_of, count=800):
    mappings = SPACE.random(0, range(count))
    return LabelledSet(
        mappings, values_of(mappings), np.full(count, "random"), np.full(count, NO_RUN)
    )


def briefly_trained(name, graph, fitting, epochs=6, steps=3):
    """The losses and the predictions of a training whose batches come in two sizes."""
    rows = steps * (8 if name == "paper" else 128) + 1
    labels = labelled(truth, rows + 20)
    splits = np.where(np.arange(rows + 20) < rows, "train", "validation")
    model, history = train_surrogate(name, graph, labels, splits, fitting, epochs=epochs, members=3)
    return {"history": history, "predicted": model.predict(labels.mappings)}
