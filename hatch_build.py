"""Put the workflow inside the wheel's package, in the layout that it has in a clone."""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BundleWorkflow(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            for name in "workflow", "envs", "config", "scripts/run_step.py":
                build_data["force_include"][name] = f"smapflow/bundle/{name}"
