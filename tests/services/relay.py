"""A TCP relay on loopback that can fall silent, as a dead network does and no real server can be made to."""

import contextlib
import socket
import threading


class Relay:
    def __init__(self, port):
        self._target, self._listener = ("127.0.0.1", port), socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets, self._dead, self._is_silent = [], set(), False
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                self._sockets.append(near)
                if not self._is_silent:
                    self._sockets.append(far := socket.create_connection(self._target))
                    for ends in ((near, far), (far, near)):
                        threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if source not in self._dead:
                    sink.sendall(data)
            if source not in self._dead:
                sink.shutdown(socket.SHUT_RDWR)

    def fall_silent(self):
        """Connections stay open and carry nothing, ever again."""
        self._is_silent = True
        self._dead.update(self._sockets)

    def recover(self):
        self._is_silent = False

    def cut(self):
        for each in list(self._sockets):
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cut()
        for each in (self._listener, *self._sockets):
            each.close()
