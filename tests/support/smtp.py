import email
import email.policy

from aiosmtpd.controller import Controller

from tests.support.ports import ClosedPort


class SmtpServer:
    """A mail server on loopback that keeps what it is sent. Stopped, it refuses connections."""

    host = "127.0.0.1"

    def __init__(self):
        self._reservation = ClosedPort(self.host)
        self._controller = None
        self.port = self._reservation.port
        self.url = f"smtp://{self.host}:{self.port}"
        self.messages = []

    def start(self):
        if not self._controller:
            self._controller = Controller(
                self, self.host, self.port, server_hostname="mail.test", ready_timeout=30
            )
            self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
            self._controller = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._reservation.close()

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.SMTP))
        return "250 OK"
