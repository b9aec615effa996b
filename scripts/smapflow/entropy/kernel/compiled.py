"""How kernels are compiled, and where the machine code is kept."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])
_numba: Any = numba  # its stubs lack the settings and options used here

CPU_FEATURES: str = _numba.config.CPU_FEATURES or llvmlite.binding.get_host_cpu_features().flatten()


def _cache_folder() -> Path:
    """A folder for this source on this CPU.

    Numba alone would miss a change in a function inlined from another file, and unlike cluster
    nodes would race for the same file names.
    """
    digest = hashlib.sha256(f"{numba.__version__} {CPU_FEATURES}".encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    root = _numba.config.CACHE_DIR or platformdirs.user_cache_dir("smapflow")
    return Path(root) / digest.hexdigest()[:16]


_CACHE_FOLDER = str(_cache_folder())


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    users_folder, _numba.config.CACHE_DIR = _numba.config.CACHE_DIR, _CACHE_FOLDER
    try:
        return cast(Function, _numba.njit(function, cache=True, nogil=True, error_model="numpy"))
    finally:
        _numba.config.CACHE_DIR = users_folder


def inlined(function: Function, **more: bool) -> Function:
    """Compile a part of a kernel, so that its vectors stay in registers."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, _numba.njit(function, error_model="numpy", **options, **more))


def borrowing(function: Function) -> Function:
    """As `inlined`, for a part that neither makes nor returns arrays, and counts no references.

    Each count is an atomic call, around which every vector is saved to memory.
    """
    return inlined(function, _nrt=False)
