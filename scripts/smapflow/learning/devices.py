"""Where the networks run."""

import logging
import os

import torch

from smapflow.errors import InputError, reason

log = logging.getLogger(__name__)


def choose_device(wish: str = "auto", threads: int | None = None) -> torch.device:
    """Also fixes the CPU threads, since the order of torch's sums depends on their number."""
    if threads:
        torch.set_num_threads(threads)
    if wish == "cpu":
        return torch.device("cpu")
    fault = gpu_fault()
    if not fault:
        return torch.device("cuda")
    if wish == "cuda" or os.environ.get("SLURM_JOB_GPUS") or os.environ.get("SLURM_STEP_GPUS"):
        raise InputError(
            f"This job was meant to use a GPU, but {fault}. Install a CUDA build that suits the"
            " card and its driver, or set `device: cpu` and `cluster: {gpus: false}`."
        )
    if torch.cuda.is_available():
        log.warning("Using the CPU, since %s. Install a build that suits the card.", fault)
    return torch.device("cpu")


def gpu_fault() -> str | None:
    """Why no GPU can be used. A card counts as available even if torch has no kernel for it."""
    library = f"PyTorch {torch.__version__}"
    if not torch.cuda.is_available():
        cause = "finds no working CUDA driver" if torch.version.cuda else "was built without CUDA"
        return f"{library} {cause}"
    try:
        is_right = _computes_rightly(torch.device("cuda"))
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        return f"{library} cannot run a kernel on this card ({reason(error)})"
    return None if is_right else f"{library} gets a wrong sum on this card"


def _computes_rightly(device: torch.device) -> bool:
    """With kernels of torch's own and one of cuBLAS. Reading the result waits for their errors."""
    ones = torch.ones(8, 8, device=device)
    return (ones @ ones).sum().item() == 8**3
