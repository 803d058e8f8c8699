"""Loopback ports that accept, refuse or stay silent."""

import selectors
import socket
import threading
import time


def _bound(host, port):
    sock = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    sock.bind((host, port))
    return sock


class ClosedPort:
    """Refuses connections. It is bound, so the kernel hands its number to nobody else.

    A server that names the port and sets SO_REUSEADDR can listen on it, any number of times.
    """

    def __init__(self, host="127.0.0.1", port=0):
        self._reservation = _bound(host, port)
        self.host = host
        self.port = self._reservation.getsockname()[1]

    def listen_without_answering(self):
        """The kernel completes each handshake, and then nothing is ever said."""
        self._reservation.listen(4096)

    def close(self):
        self._reservation.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class SilentPort(ClosedPort):
    """Never answers, like a firewall: its accept queue is full, so the kernel drops each SYN."""

    def __init__(self, host="127.0.0.1", port=0):
        super().__init__(host, port)
        self._reservation.listen(0)
        self._filler = socket.create_connection((host, self.port))

    def close(self):
        self._filler.close()
        super().close()


class Listener(ClosedPort):
    """Accepts from the moment it is made, and notes `time.time()` for each connection."""

    def __init__(self, host="127.0.0.1", port=0):
        super().__init__(host, port)
        self.accepted = []
        self._thread = None
        self.start()

    def start(self):
        if self._thread:
            return
        sock = _bound(self.host, self.port)
        sock.listen(4096)
        self._stopper, stopped = socket.socketpair()
        self._thread = threading.Thread(target=self._accept, args=(sock, stopped), daemon=True)
        self._thread.start()

    def stop(self):
        """Refuse connections until `start`. By then `accepted` is complete."""
        if self._thread:
            self._stopper.close()
            self._thread.join()
            self._thread = None

    def close(self):
        self.stop()
        super().close()

    def _accept(self, sock, stopped):
        with sock, stopped, selectors.DefaultSelector() as selector:
            selector.register(sock, selectors.EVENT_READ)
            selector.register(stopped, selectors.EVENT_READ)
            while any(key.fileobj is sock for key, _ in selector.select()):
                connection, _ = sock.accept()
                self.accepted.append(time.time())
                connection.close()
