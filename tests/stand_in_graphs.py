"""CUDA graphs imitated on the CPU, to test without a GPU what is asked to run as one.

As on a GPU, recording changes nothing, a replay runs no Python, and it reads and writes the same
memory each time. What a recording may not do is refused. Streams and CUDA's own libraries are not
imitated.
"""

from contextlib import contextmanager, nullcontext
from unittest.mock import Mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten


def tensors_in(nest):
    return [leaf for leaf in tree_leaves(nest) if isinstance(leaf, torch.Tensor)]


def involves_the_host(operation, arguments):
    if operation in (aten.index.Tensor, aten.index_put_.default):
        return any(index.dtype == torch.bool for index in tensors_in(arguments[1]))
    waits = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
    return operation is aten.lift_fresh.default or bool(waits & set(operation.tags))


class Graph(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.kernels, self.overwritten = [], []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        options = options or {}
        if involves_the_host(operation, arguments):
            raise RuntimeError(f"{operation} is not permitted while recording")
        if operation.is_view or torch.Tag.inplace_view in operation.tags:
            return operation(*arguments, **options)
        for declared, given in zip(operation._schema.arguments, arguments, strict=False):
            if declared.is_write:
                self.overwritten += [(each.detach(), each.clone()) for each in tensors_in(given)]
        result = operation(*arguments, **options)
        if operation.namespace == "aten":
            memory = tree_map_only(torch.Tensor, torch.detach, (arguments, options, result))
            self.kernels.append((operation, *memory))
        return result

    def replay(self):
        with _disable_current_modes(), torch.no_grad():
            for operation, arguments, options, places in self.kernels:
                results = operation(*arguments, **options)
                for place, result in zip(tensors_in(places), tensors_in(results), strict=True):
                    place.copy_(result)


@contextmanager
def recording(graph, stream):
    with graph:
        yield
    for place, before in reversed(graph.overwritten):
        place.copy_(before)


def install(monkeypatch):
    monkeypatch.setattr("smapflow.learning.training.has_graphs", lambda device: True)
    stand_ins = {
        "CUDAGraph": Graph,
        "graph": recording,
        "Stream": Mock,
        "current_stream": Mock,
        "stream": nullcontext,
    }
    monkeypatch.setattr("smapflow.learning.cuda_graphs.torch", Mock(cuda=Mock(**stand_ins)))
