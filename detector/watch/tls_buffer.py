"""Lets the TLS connections of an event loop read their sockets into one buffer.

asyncio fills a buffer of 256 KiB for each, and has no setting for it. There is a connection for each kind, so often
over 200. The buffer holds nothing between two reads: what is read is at once copied on to OpenSSL.
"""

import asyncio.sslproto
import threading
from typing import Any

_SIZE = 2**16  # the most in one read. OpenSSL keeps room for a connection's largest


class _OfThisThread(threading.local):
    def __init__(self) -> None:
        self.buffer = bytearray(_SIZE)


_of_this_thread = _OfThisThread()


class _SharingProtocol(asyncio.sslproto.SSLProtocol):
    max_size = _SIZE

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._ssl_buffer = _of_this_thread.buffer
        self._ssl_buffer_view = memoryview(self._ssl_buffer)


def share() -> None:
    """Makes all later TLS connections of this process use the buffer of their thread."""
    vars(asyncio.sslproto)["SSLProtocol"] = _SharingProtocol
