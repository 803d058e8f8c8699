import socket
import threading
import time
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from tests.support.relay import relay


class SlowMailProxy(ThreadingTCPServer):
    """Stands before a mail server, and holds each of its replies for `delay` seconds."""

    daemon_threads = True

    def __init__(self, smtp):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target = smtp.host, smtp.port
        self.url = f"smtp://127.0.0.1:{self.server_address[1]}"
        self.delay = 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relay(BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.target) as smtp:
            relay(
                smtp, self.request, lambda end: time.sleep(self.server.delay if end is smtp else 0)
            )
