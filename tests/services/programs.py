"""Finds the real programs that tests run. A missing one is a named skip, or under CI=true a failure."""

import atexit
import fcntl
import os
import shutil
import socket
import tempfile
import threading
import time
from pathlib import Path

import pytest

HOME = Path(os.environ.get("TEST_SERVICES_HOME") or Path.home() / ".cache" / "kube-event-detector")

# Below the ports that the system gives to outgoing connections, which could take one before its server does.
_FIRST_PORT, _LAST_PORT, _BLOCK = 20_000, 32_000, 100
_CLAIMS = Path(tempfile.gettempdir()) / f"kube-event-detector-ports-{os.getuid()}"


def missing(what):
    reason = f"{what} is not installed; scripts/install-services says why"
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def program(*names):
    """The path of the first of these that is installed."""
    if os.environ.get("TEST_WITHOUT_SERVICES"):
        pytest.fail(f"a fast test may not run {names[0]}: mark it with pytest.mark.services")
    path = os.pathsep.join([*map(str, sorted(HOME.glob("*/bin"))), os.environ.get("PATH", "")])
    return next(filter(None, (shutil.which(name, path=path) for name in names)), None) or missing(names[0])


def _is_unused(port):
    with socket.socket() as candidate:
        try:
            candidate.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


def _claim_block(first):
    """Claims a block of ports for as long as this process lives. Returns False if another process has it."""
    # A file's lock, because a socket that a test binds in its own network namespace is unseen outside it.
    _CLAIMS.mkdir(exist_ok=True)
    claim = (_CLAIMS / str(first)).open("w")
    try:
        fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        claim.close()
        return False
    atexit.register(claim.close)
    return True


def _own_ports():
    """Yields TCP ports from blocks that this process has claimed."""
    for first in range(_FIRST_PORT, _LAST_PORT, _BLOCK):
        if _claim_block(first):
            yield from filter(_is_unused, range(first, first + _BLOCK))


_ports, _ports_lock = _own_ports(), threading.Lock()


def free_port():
    """Returns a port that no other test is given, even while the server on it is stopped."""
    with _ports_lock:
        return next(_ports)


def wait_until(condition, what, timeout=120):
    """Returns the condition's first true value. The timeout only ends a test that has already failed."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return value
