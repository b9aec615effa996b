"""Reading configs as they were typed.

YAML would take 0100 for an octal number, 1e-4 for text, a system named `no` for false, and the last
of two equal keys. So every value is read as text, and the schema decides what it is.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import yaml

from smapflow.errors import InputError, reason
from smapflow.pipeline.layout import DEFAULT_CONFIG

_MERGE, _NULL = "tag:yaml.org,2002:merge", "tag:yaml.org,2002:null"


class _AsTyped(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [resolver for resolver in resolvers if resolver[0] in (_MERGE, _NULL)]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if str(key.value) in seen:
                line = key.start_mark.line + 1
                raise ValueError(f"line {line} has the key `{key.value}` a second time")
            seen.add(str(key.value))
            key.tag = self.DEFAULT_SCALAR_TAG if key.tag == _NULL else key.tag
        return node


def read_config(path: Path) -> dict[str, Any]:
    try:
        config = yaml.load(path.expanduser().read_bytes(), _AsTyped)
    except OSError as error:
        raise InputError(
            f"The config {path} cannot be read ({error.strerror}). Check its name, or write one"
            " with `smapflow init FOLDER`."
        ) from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"The config {path} is not valid: {reason(error)}. Correct it.") from None
    if not isinstance(config, dict):
        raise InputError(f"The config {path} has no keys. Give it a `systems` section.")
    return config


def gather(files: Sequence[Path], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The files in order, or else the default one, and then what `--config` gave."""
    config: dict[str, Any] = {}
    if not files and (DEFAULT_CONFIG.is_file() or "systems" not in overrides):
        config, named = read_config(DEFAULT_CONFIG), overrides.get("systems")
        # Who names only new systems does not want the example to run as well.
        if isinstance(named, Mapping) and not set(named) & set(config.get("systems") or ()):
            config.pop("systems", None)
    for layer in [*map(read_config, files), overrides]:
        config = merged(config, layer)
    return config


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in changes.items():
        both_are_sections = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = merged(base[key], value) if both_are_sections else value
    return result
