"""The parts of kubernetes-asyncio that the watcher uses: configuration and authentication.

Importing the package the usual way also loads a thousand generated models, which cost 70 MiB and seconds of start-up,
and which the watcher never uses. So its packages are registered without being run. They run after all if anyone asks
them for a name that they do not have yet.
"""

import importlib.util
import sys
from typing import Any


def _defer(package: str) -> None:
    spec = None if package in sys.modules else importlib.util.find_spec(package)
    if spec is None or (loader := spec.loader) is None:
        return
    module = sys.modules[package] = importlib.util.module_from_spec(spec)

    def complete(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if importlib.util.find_spec(f"{package}.{name}"):
            return importlib.import_module(f"{package}.{name}")
        del module.__getattr__
        loader.exec_module(module)
        return getattr(module, name)

    vars(module)["__getattr__"] = complete


for _package in ("kubernetes_asyncio", "kubernetes_asyncio.client", "kubernetes_asyncio.client.models"):
    _defer(_package)

Configuration: Any = importlib.import_module("kubernetes_asyncio.client.configuration").Configuration
vars(sys.modules["kubernetes_asyncio.client"]).update(
    Configuration=Configuration, ApiClient=importlib.import_module("kubernetes_asyncio.client.api_client").ApiClient
)
config: Any = importlib.import_module("kubernetes_asyncio.config")
