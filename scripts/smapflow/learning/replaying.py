"""Replaying a recorded step, once it has been seen to do what the plain step does."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from smapflow.errors import reason
from smapflow.learning.cuda_graphs import Function, Recorder

# The optimiser's moments and the libraries' workspaces must exist before a recording starts.
PLAIN_CALLS = 3
# A GPU may add in any order. A step is small beside the weights, so it is judged by its change.
RESULT_TOLERANCE, SHARE_OF_CHANGE, ROUNDING = 1e-3, 0.02, 1e-6

log = logging.getLogger(__name__)


class Replayed:
    """Calls `function` a few times for each shape of its arguments, and from then on replays it.

    A replay repeats the kernels and none of the Python. So the function may not read from the
    device, and whatever differs between calls must be an argument, or a tensor changed in place.
    `state` lists those tensors. If a recording fails, or differs from the plain call in its result
    or in that state, every further call is a plain one.
    """

    def __init__(
        self, function: Function, state: Callable[[], Sequence[Tensor]], recorder: Recorder
    ) -> None:
        self._function, self._state, self._recorder = function, state, recorder
        self._calls: Counter[tuple[torch.Size, ...]] = Counter()
        self._replays: dict[tuple[torch.Size, ...], Function] = {}
        self.has_given_up = False

    def __call__(self, *arguments: Tensor) -> Tensor:
        if self.has_given_up:
            return self._function(*arguments)
        shapes = tuple(argument.shape for argument in arguments)
        if shapes in self._replays:
            return self._replays[shapes](*arguments)
        self._calls[shapes] += 1
        if self._calls[shapes] <= PLAIN_CALLS:
            return self._recorder.run(self._function, *arguments)
        return self._record_and_check(shapes, arguments)

    def _record_and_check(
        self, shapes: tuple[torch.Size, ...], arguments: Sequence[Tensor]
    ) -> Tensor:
        """The replay is undone, so that the plain call is the one that counts."""
        before = self._snapshot()
        try:
            replay = self._recorder.record(self._function, *arguments)
            replayed, after = replay(*arguments).clone(), self._snapshot()
        except RuntimeError as error:
            self._give_up(f"could not be captured as a CUDA graph ({reason(error)})")
        for tensor, saved in zip(self._state(), before, strict=True):
            tensor.detach().copy_(saved)
        result = self._function(*arguments)
        if self.has_given_up:
            return result
        is_same_state = all(map(_changed_alike, before, after, self._snapshot()))
        if is_same_state and torch.allclose(replayed, result, rtol=RESULT_TOLERANCE):
            self._replays[shapes] = replay
        else:
            self._give_up("gave other numbers as a CUDA graph")
        return result

    def _snapshot(self) -> list[Tensor]:
        return [tensor.detach().clone() for tensor in self._state()]

    def _give_up(self, cause: str) -> None:
        self.has_given_up = True
        log.warning("A step %s. Training goes on without capture, which is only slower.", cause)


def _changed_alike(before: Tensor, replayed: Tensor, plain: Tensor) -> bool:
    replayed, plain, before = replayed.double(), plain.double(), before.double()
    allowed = SHARE_OF_CHANGE * (plain - before).norm() + ROUNDING * plain.norm()
    return bool((replayed - plain).norm() <= allowed)
