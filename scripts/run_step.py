"""The script of every rule. The rule's name says which function of `smapflow.steps` runs."""

from typing import Any

from smapflow.pipeline.rule_script import run_rule

snakemake: Any
run_rule(snakemake)
