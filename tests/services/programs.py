"""Finds the real programs that tests run. A missing one is a named skip, or under CI=true a failure."""

import os
import shutil
import socket
import time
from pathlib import Path

import pytest

HOME = Path(os.environ.get("TEST_SERVICES_HOME") or Path.home() / ".cache" / "kube-event-detector")


def missing(what):
    reason = f"{what} is not installed; scripts/install-services says why"
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def program(*names):
    """The path of the first of these that is installed."""
    path = os.pathsep.join([*map(str, sorted(HOME.glob("*/bin"))), os.environ.get("PATH", "")])
    return next(filter(None, (shutil.which(name, path=path) for name in names)), None) or missing(names[0])


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_until(condition, what, timeout=120):
    """Returns the condition's first true value. The timeout only ends a test that has already failed."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return value
