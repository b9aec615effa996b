"""Find the atoms of a protein that carry the most information, and the states it visits.

Start with `Study`, which does the whole analysis, or `open_results`, which reads a finished run.
`compare` tells what differs between two studies.
Names are imported on first use, so that each loads only its own heavy dependencies.
"""

import importlib
from typing import TYPE_CHECKING, Any

from smapflow.errors import InputError

if TYPE_CHECKING:
    from smapflow.comparison import Comparison, compare
    from smapflow.entropy.geometry import MappingGeometry
    from smapflow.entropy.smap import MappingEntropy
    from smapflow.entropy.spins import SpinEntropy
    from smapflow.landscape.encoder import Encoder
    from smapflow.results import Results, open_results
    from smapflow.search.annealing import anneal
    from smapflow.study import Study
    from smapflow.surrogate.model import Surrogate

__version__ = "0.1.0"
__all__ = [
    "Comparison",
    "Encoder",
    "InputError",
    "MappingEntropy",
    "MappingGeometry",
    "Results",
    "SpinEntropy",
    "Study",
    "Surrogate",
    "anneal",
    "compare",
    "open_results",
]

_MODULES = {
    "Comparison": "smapflow.comparison",
    "Encoder": "smapflow.landscape.encoder",
    "MappingEntropy": "smapflow.entropy.smap",
    "MappingGeometry": "smapflow.entropy.geometry",
    "Results": "smapflow.results",
    "SpinEntropy": "smapflow.entropy.spins",
    "Study": "smapflow.study",
    "Surrogate": "smapflow.surrogate.model",
    "anneal": "smapflow.search.annealing",
    "compare": "smapflow.comparison",
    "open_results": "smapflow.results",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'smapflow' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
