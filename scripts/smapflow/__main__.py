"""Lets `python -m smapflow` stand for the command."""

from smapflow.pipeline.cli import main

main()
