"""A small network's step is hundreds of tiny kernels. As a CUDA graph it is one launch."""

import gc
import warnings
from collections.abc import Callable
from typing import TypeAlias

import torch
from torch import Tensor

Function: TypeAlias = Callable[..., Tensor]


class Recorder:
    """Runs and records on one side stream, since the libraries' workspaces belong to a stream."""

    def __init__(self) -> None:
        self._stream = torch.cuda.Stream()

    def run(self, function: Function, *arguments: Tensor) -> Tensor:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*capturable=True")  # the recording is yet to come
            result = function(*arguments)
        torch.cuda.current_stream().wait_stream(self._stream)
        return result

    def record(self, function: Function, *examples: Tensor) -> Function:
        """Runs no kernel. The result repeats them on any arguments of the examples' shapes."""
        gc.collect()  # destroying an earlier graph in mid-recording would abort this one
        graph, places = torch.cuda.CUDAGraph(), [example.clone() for example in examples]
        # After a failed capture, `torch.cuda.graph` alone would stay on the side stream.
        with torch.cuda.stream(self._stream), torch.cuda.graph(graph, stream=self._stream):
            result = function(*places)

        def replay(*arguments: Tensor) -> Tensor:
            for place, argument in zip(places, arguments, strict=True):
                place.copy_(argument)
            graph.replay()
            return result.clone()

        return replay


def recorder_for(device: torch.device) -> Recorder | None:
    return Recorder() if device.type == "cuda" else None
