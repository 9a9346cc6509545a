"""Imports one module of a library without all the others that its package's `__init__` would import."""

import importlib.util
import sys
from typing import Any


def defer(package: str) -> None:
    """Registers a package without running it. It runs after all once anyone asks it for a name that is no module's."""
    spec = None if package in sys.modules else importlib.util.find_spec(package)
    if spec is None or (loader := spec.loader) is None:
        return
    module = sys.modules[package] = importlib.util.module_from_spec(spec)
    parent, _, own_name = package.rpartition(".")
    if parent:
        setattr(sys.modules[parent], own_name, module)

    def complete(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if importlib.util.find_spec(f"{package}.{name}"):
            return importlib.import_module(f"{package}.{name}")
        del module.__getattr__
        loader.exec_module(module)
        return getattr(module, name)

    vars(module)["__getattr__"] = complete
