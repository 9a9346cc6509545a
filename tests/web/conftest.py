import contextlib
import socket

import pytest

from tests.services.programs import free_port
from tests.web.site import Site

HOSTS = "127.0.0.1", "127.0.0.2"


@pytest.fixture
def serve():
    """`serve(lab, ...)`. A reader sees a change at once, and on a busy machine too, unless a test sets the pacing."""
    prompt = {"reuse": 0, "patience": 60}
    with contextlib.ExitStack() as stack:
        yield lambda *labs, **options: stack.enter_context(Site(*labs, **prompt | options))


@pytest.fixture
def consumers(serve, monkeypatch):
    """`consumers(a, b)`: one for each cluster, and a name that resolves to both, as a headless Service's does."""
    resolve, port = socket.getaddrinfo, free_port()

    def resolve_to_both(host, *arguments, **options):
        hosts = HOSTS if host == "consumers.test" else [host]
        return [entry for each in hosts for entry in resolve(each, *arguments, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", resolve_to_both)
    peers = f"consumers.test:{port}"
    return lambda *labs: [serve(lab, host=host, port=port, peers=peers) for lab, host in zip(labs, HOSTS, strict=True)]
