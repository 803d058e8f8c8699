"""All that a stored installation contacts: its ports, name server, mail server and webhook.

Port numbers lie in ranges and in encrypted settings, so they cannot be rewritten. Instead each
world has a loopback address of its own, and holds every stored port on it.
"""

import json
import socket
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.nameserver import NameServer
from tests.support.ports import ClosedPort, Listener
from tests.support.smtp import SmtpServer

# Stands for the world's address in a fixture.
STORED_ADDRESS = "127.77.0.1"
NAMES = ("shop.acme.test", "db.acme.test", "hooks.acme.test")

# They lie below the numbers that the kernel hands out.
WEB = 29100  # Takes webhooks, and serves the proof of control.
SHOP = 29101  # Down, and everyone has been told.
DB = 29102  # Down, and its alert waits.
STEADY = 29103
SHUT = 29104
SLOW = 29105  # Silent while the release ran, and so the unfinished part of a batch.
PAUSED = 29106
SWEPT = range(29110, 29140)
UNLISTED, LISTED = SWEPT[1], SWEPT[-2]  # Open. The unfinished sweep has seen only the first.

SWEPT_TEXT = f"{SWEPT[0]}-{SWEPT[-1]}"
WEB_URL = f"http://hooks.acme.test:{WEB}"


class World:
    def __init__(self, exits):
        enter = exits.enter_context
        # Nobody else on this machine holds that number, and so nobody else has this address.
        number = enter(ClosedPort()).port
        self.address = f"127.77.{number // 256}.{number % 256}"
        self.ports = {
            port: enter(ClosedPort(self.address, port)) for port in range(WEB + 1, SWEPT.stop)
        }
        self._enter = enter
        for port in (STEADY, UNLISTED, LISTED):
            self.open(port)
        self.web = enter(_WebServer(self.address))
        self.smtp = enter(SmtpServer())
        names = enter(NameServer({name: [self.address] for name in NAMES}))
        self.settings = {
            "EMAIL_URL": self.smtp.url,
            "PORTCHECKS_NAMESERVERS": names.address,
            "PORTCHECKS_PROOF_PORT": WEB,
        }

    def open(self, port):
        return self._enter(Listener(self.address, port))

    def mail_to(self, address):
        return [message for message in self.smtp.messages if address in message["To"]]

    def events(self):
        """(event, port) for each that the webhook has accepted."""
        return [
            (event["event"], event["incident"]["port"])
            for _, body in self.web.accepted
            for event in json.loads(body)["data"]["events"]
        ]


@contextmanager
def new_world():
    with ExitStack() as exits:
        yield World(exits)


class _WebServer(ThreadingHTTPServer):
    """Keeps the headers and the body of each POST."""

    def __init__(self, address):
        super().__init__((address, WEB), _Handler)
        self.proof, self.is_down, self.accepted, self.refused = "", False, [], []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def server_bind(self):
        """Without the base class's reverse look-up of the address."""
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(200, self.server.proof)

    def do_POST(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers["content-length"])).decode()
        is_down = self.server.is_down
        (self.server.refused if is_down else self.server.accepted).append((headers, body))
        self._answer(503 if is_down else 200, "")

    def _answer(self, status, text):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
