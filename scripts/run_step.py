"""The script of every rule. The rule's name says which function of `smapflow.steps` runs."""

import importlib
import sys
from typing import Any

snakemake: Any
# A rule's conda environment does not hold the library, and a remote script does not lie beside it.
sys.path.append(snakemake.params.order["library"])
importlib.import_module("smapflow.pipeline.rule_script").run_rule(snakemake)
