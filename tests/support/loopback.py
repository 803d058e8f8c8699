import threading
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer


class LoopbackServer:
    """A subclass's `serve(connection, reader)` gets each connection, in a thread of its own."""

    def __init__(self):
        outer = self

        class Handler(StreamRequestHandler):
            def handle(self):
                with suppress(OSError):
                    outer.serve(self.connection, self.rfile)

        self._server = ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self._server.daemon_threads = True
        self.port = self._server.server_address[1]
        self.stopped = threading.Event()

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopped.set()
        self._server.shutdown()
        self._server.server_close()
