"""The parts of kubernetes-asyncio that the watcher uses: configuration and authentication.

Importing the package the usual way also loads a thousand generated models, which cost 70 MiB and seconds of start-up,
and which the watcher never uses.
"""

import importlib
import sys
from typing import Any

from detector.partial_imports import defer

for _package in ("kubernetes_asyncio", "kubernetes_asyncio.client", "kubernetes_asyncio.client.models"):
    defer(_package)

Configuration: Any = importlib.import_module("kubernetes_asyncio.client.configuration").Configuration
vars(sys.modules["kubernetes_asyncio.client"]).update(
    Configuration=Configuration, ApiClient=importlib.import_module("kubernetes_asyncio.client.api_client").ApiClient
)
config: Any = importlib.import_module("kubernetes_asyncio.config")
