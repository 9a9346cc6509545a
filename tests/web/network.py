"""A network namespace in which a test has an address that is not loopback, and reaches nothing else."""

import contextlib
import ctypes
import http.client
import os
import subprocess
from base64 import b64encode
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.services.programs import program

POD, OTHER_POD = "192.0.2.10", "192.0.2.20"
_CLONE_NEWNET = 0x40000000


@contextlib.contextmanager
def pod_network():
    """Moves this thread, and what it starts, into a new namespace that has POD and OTHER_POD."""
    ip, libc = program("ip"), ctypes.CDLL(None, use_errno=True)
    with Path("/proc/thread-self/ns/net").open() as original:
        if libc.unshare(_CLONE_NEWNET):
            pytest.skip(f"cannot make a network namespace: {os.strerror(ctypes.get_errno())}")
        try:
            commands = f"link set lo up\naddress add {POD}/32 dev lo\naddress add {OTHER_POD}/32 dev lo\n"
            subprocess.run([ip, "-batch", "-"], input=commands, text=True, check=True)
            yield
        finally:
            assert libc.setns(original.fileno(), _CLONE_NEWNET) == 0


class Reply(NamedTuple):
    status: int
    text: str
    headers: http.client.HTTPMessage


def call(address, path, *, source=None, password=None, body=None, **headers):
    """Sends one request to HOST:PORT, from the address `source`. With a body it is a POST of JSON."""
    if password is not None:
        headers["Authorization"] = "Basic " + b64encode(f"detector:{password}".encode()).decode()
    if body is not None:
        headers["Content-Type"] = "application/json"
    connection = http.client.HTTPConnection(address, timeout=60, source_address=source and (source, 0))
    with contextlib.closing(connection):
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return Reply(response.status, response.read().decode(errors="replace"), response.headers)
