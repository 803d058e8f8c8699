import select
import socket
import threading
import time
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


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
            other_end = {smtp: self.request, self.request: smtp}
            while True:
                source = select.select(other_end, [], [])[0][0]
                if source is smtp:
                    time.sleep(self.server.delay)
                if not (data := source.recv(65_536)):
                    return
                other_end[source].sendall(data)
