from http.client import parse_headers

from tests.support.loopback import LoopbackServer


class RawServer(LoopbackServer):
    """Reads a request and sends `start`. Then it drips `drip` without end, or hangs up."""

    def __init__(self, start, drip=b""):
        super().__init__()
        self._start, self._drip = start, drip
        self.url = f"http://127.0.0.1:{self.port}"

    def serve(self, connection, reader):
        reader.readline()
        reader.read(int(parse_headers(reader).get("Content-Length", 0)))
        connection.sendall(self._start)
        while self._drip and not self.stopped.wait(0.05):
            connection.sendall(self._drip)
