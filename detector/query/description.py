"""The API's description in OpenAPI, which is written in openapi.yaml."""

from importlib import resources
from typing import Any

import msgspec


def description() -> dict[str, Any]:
    written = msgspec.yaml.decode(resources.files("detector.query").joinpath("openapi.yaml").read_bytes())
    described: dict[str, Any] = _with_required(written)
    return described


def _with_required(node: Any) -> Any:
    """Returns the description with every key of an object required, unless that object names its own."""
    if isinstance(node, list):
        return [_with_required(each) for each in node]
    if not isinstance(node, dict):
        return node
    required = {"required": list(node["properties"])} if "properties" in node else {}
    return {key: _with_required(value) for key, value in (required | node).items()}
