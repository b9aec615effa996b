"""Trained networks on disk, as weights and plain values alone."""

import pickle
from typing import Any

import torch
from torch import nn

from smapflow.errors import InputError
from smapflow.files.storage import FORMAT_VERSION, FilePath, check_format, replacing


def save_model(path: FilePath, kind: str, network: nn.Module, **details: Any) -> None:
    """`details` are numbers, strings, and dictionaries of them or of tensors."""
    weights = {name: weight.cpu() for name, weight in network.state_dict().items()}
    with replacing(path) as partial, partial.open("wb") as file:
        torch.save({"format": FORMAT_VERSION, "kind": kind, "weights": weights, **details}, file)


def load_model(path: FilePath, kind: str) -> dict[str, Any]:
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, IndexError, KeyError):
        stored = None
    if not isinstance(stored, dict) or stored.get("kind") != kind:
        raise InputError(
            f"{path} is not a complete smapflow {kind}. Give the .pt file that the workflow wrote."
        )
    check_format(path, stored["format"])
    return stored
