"""smtplib's connection, made patient with a slow server and able to tell how far a mail got."""

import smtplib
import socket
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

REPLY_SECONDS = 60
_FINAL_DOT = b"\r\n.\r\n"


@dataclass
class Progress:
    """Written by the thread that talks to the server, and read by the one that waits for it."""

    deadline: float
    connection: smtplib.SMTP | None = None
    is_ready: bool = False  # Connected, greeted and signed in.
    awaits_verdict: bool = False  # The whole mail is with the server.
    last_reply: tuple[int, bytes] = (0, b"")

    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def cut(self) -> None:
        """A socket's own timeout starts again with each byte of a reply that trickles."""
        if self.connection and (open_socket := self.connection.sock):
            with suppress(OSError):
                open_socket.shutdown(socket.SHUT_RDWR)

    def hang_up(self) -> None:
        """The answer to QUIT changes nothing, so it is not awaited."""
        if self.connection:
            with suppress(OSError):
                self.connection.putcmd("quit")
            with suppress(OSError):
                self.connection.close()


class Connection(smtplib.SMTP):
    """Its own `timeout` is only for connecting, so that a dead address is soon passed over."""

    def __init__(self, progress: Progress, *arguments: Any, **options: Any) -> None:
        self._progress, progress.connection = progress, self
        super().__init__(*arguments, **options)

    def send(self, text: Any) -> None:
        self._wait_at_most(REPLY_SECONDS)
        super().send(text)
        if isinstance(text, bytes) and text.endswith(_FINAL_DOT):
            self._progress.awaits_verdict = True

    def getreply(self) -> tuple[int, bytes]:
        # Servers scan a mail before they answer, and giving up then would send it twice.
        progress = self._progress
        self._wait_at_most(progress.seconds_left() if progress.awaits_verdict else REPLY_SECONDS)
        progress.last_reply = code, _ = super().getreply()
        if progress.awaits_verdict and not (code == 250 or 400 <= code < 600):
            raise smtplib.SMTPServerDisconnected("The mail server's reply makes no sense.")
        progress.awaits_verdict = False
        return progress.last_reply

    def _wait_at_most(self, seconds: float) -> None:
        if (seconds := min(seconds, self._progress.seconds_left())) <= 0:
            raise smtplib.SMTPServerDisconnected("The mail server took too long.")
        if self.sock:
            self.sock.settimeout(seconds)


class TlsConnection(Connection, smtplib.SMTP_SSL):
    pass
