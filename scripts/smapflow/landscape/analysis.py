"""From a model's slow coordinates to all that can be said of states and time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smapflow.landscape import kinetics
from smapflow.landscape.pairs import Pairs
from smapflow.landscape.states import States, find_states
from smapflow.settings import LandscapeSettings
from smapflow.summaries.landscape import NOTHING, RESOLVED, TOO_SHORT, Timescale


@dataclass(frozen=True)
class Analysis:
    states: States
    resolution: str
    timescales: list[Timescale]
    test: kinetics.ChapmanKolmogorov

    def timescale_of(self, process: int) -> float | None:
        return next((each.value for each in self.timescales if each.process == process), None)


def analyse(
    slow: NDArray[np.float64], confirmed: int, pairs: Pairs, settings: LandscapeSettings, seed: int
) -> Analysis:
    """Only the first `confirmed` coordinates count: the others may be noise learned by heart."""
    count = settings.states or (None if confirmed else 1)
    states = find_states(slow[:, : confirmed or settings.dimensions], pairs, count, seed)
    (slowest,) = kinetics.implied_timescales(states.microstates, pairs, 1)
    if not confirmed or slowest < pairs.lag:
        return Analysis(states, NOTHING, [], kinetics.UNTESTED)
    timescales = kinetics.resolved_timescales(states, pairs, settings.dimensions)
    resolution = RESOLVED if timescales and timescales[0].process == 1 else TOO_SHORT
    return Analysis(states, resolution, timescales, kinetics.chapman_kolmogorov(states, pairs))
