"""Where the networks run."""

import os

import torch

from smapflow.errors import InputError


def choose_device(wish: str = "auto", threads: int | None = None) -> torch.device:
    """Also fixes the CPU threads, since the order of torch's sums depends on their number."""
    if threads:
        torch.set_num_threads(threads)
    if wish == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if wish == "cuda" or os.environ.get("SLURM_JOB_GPUS") or os.environ.get("SLURM_STEP_GPUS"):
        cause = "finds no working CUDA driver" if torch.version.cuda else "was built without CUDA"
        raise InputError(
            f"This job was meant to use a GPU, but PyTorch {torch.__version__} {cause}. Install a"
            " CUDA build that suits the driver, or set `device: cpu` and `cluster: {gpus:"
            " false}`."
        )
    return torch.device("cpu")
