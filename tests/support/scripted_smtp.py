from tests.support.loopback import LoopbackServer

HANG_UP, SILENCE, DRIP = object(), object(), object()


class ScriptedSmtp(LoopbackServer):
    """Change `replies` by command. The greeting is "", and the end of a mail is "."."""

    def __init__(self):
        super().__init__()
        self.replies = {
            "": "220 mail.test",
            "EHLO": "250-mail.test\r\n250-STARTTLS\r\n250 AUTH PLAIN",
            "STARTTLS": "220 Ready",
            "AUTH": "235 2.7.0 Accepted",
            "DATA": "354 Go on",
            ".": "250 2.0.0 Queued as 4F2A",
            "QUIT": "221 Bye",
        }
        self.delay, self.delays = 0, {}
        self.tls, self.starts_with_tls = None, False
        self.commands, self.mails = [], []

    def serve(self, connection, reader):
        command = ""
        if self.starts_with_tls:
            connection, reader = self._secure(connection)
        with connection:
            while self._reply(connection, command):
                if command == "STARTTLS":
                    connection, reader = self._secure(connection)
                is_mail = command == "DATA" and self.replies["DATA"].startswith("354")
                if not (command := self._mail(reader) if is_mail else self._command(reader)):
                    return

    def _secure(self, connection):
        secure = self.tls.wrap_socket(connection, server_side=True)
        return secure, secure.makefile("rb")

    def _command(self, reader):
        self.commands.append(reader.readline().decode().strip().partition(" ")[0].upper())
        return self.commands[-1]

    def _mail(self, reader):
        lines = []
        for line in reader:
            if line == b".\r\n":
                self.mails.append(b"".join(lines))
                return "."
            lines.append(line)
        return ""

    def _reply(self, connection, command):
        reply = self.replies.get(command, "250 OK")
        self.stopped.wait(None if reply is SILENCE else self.delays.get(command, self.delay))
        while reply is DRIP and not self.stopped.wait(0.05):
            connection.sendall(b"2")
        if isinstance(reply, str):
            connection.sendall(f"{reply}\r\n".encode())
        return isinstance(reply, str)
