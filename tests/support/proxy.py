import socket
from base64 import b64encode
from http.client import parse_headers
from urllib.parse import urlsplit

from tests.support.loopback import LoopbackServer
from tests.support.relay import relay


class ProxyServer(LoopbackServer):
    """Tunnels with CONNECT, and forwards plain HTTP. To it, every host is 127.0.0.1."""

    def __init__(self, credentials=""):
        super().__init__()
        self.credentials = credentials
        self.forbidden = set()
        self.asked = []
        self.address = f"127.0.0.1:{self.port}"

    def serve(self, connection, reader):
        method, target, _ = reader.readline().decode().split()
        headers = parse_headers(reader)
        body = reader.read(int(headers.get("Content-Length", 0)))
        self.asked.append(f"{method} {target}")
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        wanted = f"Basic {b64encode(self.credentials.encode()).decode()}"
        if self.credentials and headers["Proxy-Authorization"] != wanted:
            connection.sendall(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
            return
        if url.hostname in self.forbidden:
            connection.sendall(b"HTTP/1.1 403 Forbidden\r\n\r\n")
            return
        with socket.create_connection(("127.0.0.1", url.port)) as onward:
            if method == "CONNECT":
                connection.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            else:
                del headers["Proxy-Authorization"]
                lines = [f"{method} {url.path} HTTP/1.1", *map(": ".join, headers.items()), "", ""]
                onward.sendall("\r\n".join(lines).encode() + body)
            relay(connection, onward)
