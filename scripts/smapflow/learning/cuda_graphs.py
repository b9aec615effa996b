"""A small network's step is hundreds of tiny kernels. As a CUDA graph it is one launch."""

import gc
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

# The optimiser's moments and the libraries' workspaces must exist before a recording starts.
PLAIN_CALLS = 3


def has_graphs(device: torch.device) -> bool:
    return device.type == "cuda"


@dataclass(frozen=True)
class _Recording:
    graph: torch.cuda.CUDAGraph
    arguments: list[Tensor]
    result: Tensor


class Replayed:
    """Calls `function` a few times for each shape of its arguments, and from then on replays it.

    A replay repeats the kernels and none of the Python. So the function may not read from the
    device, and whatever differs between calls must be an argument, or a tensor changed in place.
    """

    def __init__(self, function: Callable[..., Tensor]) -> None:
        self._function, self._stream = function, torch.cuda.Stream()
        self._calls: Counter[tuple[torch.Size, ...]] = Counter()
        self._recordings: dict[tuple[torch.Size, ...], _Recording] = {}

    def __call__(self, *arguments: Tensor) -> Tensor:
        shapes = tuple(argument.shape for argument in arguments)
        self._calls[shapes] += 1
        if self._calls[shapes] <= PLAIN_CALLS:
            return self._call_plainly(*arguments)
        if shapes not in self._recordings:
            self._recordings[shapes] = self._record(*arguments)
        recording = self._recordings[shapes]
        for place, argument in zip(recording.arguments, arguments, strict=True):
            place.copy_(argument)
        recording.graph.replay()
        return recording.result.clone()

    def _call_plainly(self, *arguments: Tensor) -> Tensor:
        """On the stream that will record, since workspaces belong to a stream."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*capturable=True")  # the recording is yet to come
            result = self._function(*arguments)
        torch.cuda.current_stream().wait_stream(self._stream)
        return result

    def _record(self, *arguments: Tensor) -> _Recording:
        """Runs no kernel."""
        gc.collect()  # destroying an earlier graph in mid-recording would abort this one
        graph, places = torch.cuda.CUDAGraph(), [argument.clone() for argument in arguments]
        with torch.cuda.graph(graph, stream=self._stream):
            result = self._function(*places)
        return _Recording(graph, places, result)
