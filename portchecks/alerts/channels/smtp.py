"""Hands a mail to the server, and sorts each error by what to do about it."""

import re
import smtplib
import threading
import time
from concurrent.futures import Future, wait
from typing import Any

from django.core.mail import EmailMessage, get_connection
from django.core.mail.backends.smtp import EmailBackend as SmtpBackend
from django.core.mail.message import sanitize_address

from portchecks import internals
from portchecks.alerts.channels.failures import Refused, TryAgain, Unavailable
from portchecks.alerts.channels.smtp_connection import Connection, Progress, TlsConnection
from portchecks.alerts.mail import EmailBackend as FileBackend

DEADLINE_SECONDS = 170
MAX_ERROR_LENGTH = 500
_CLOSING_CONNECTION = 421
_ENHANCED_STATUS = re.compile(r"#?(5\.\d+\.\d+)")
# RFC 3463 and 7505: no such mailbox, no such domain, bad syntax, moved, and a domain without mail.
_BAD_RECIPIENT = frozenset({"5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10"})
_NO_SUCH_MAILBOX = re.compile(
    r"(no such|unknown|invalid) (user|mailbox|recipient)"
    r"|(user|mailbox|recipient|account) (is )?(unknown|not found|does not exist)"
)


def hand_over(message: EmailMessage) -> str:
    """Returns what became of it, or raises one of `failures`."""
    try:
        recipients = [sanitize_address(address, "utf-8") for address in message.recipients()]
    except ValueError as error:
        raise Refused(str(error)) from error
    if not recipients:
        raise Refused("There is nobody to send the mail to.")
    backend, to = get_connection(), ", ".join(message.recipients())
    if isinstance(backend, SmtpBackend):
        return f"The mail server accepted the mail to {to}: {_send(backend, message, recipients)}"
    try:
        backend.send_messages([message])
    except OSError as error:
        raise Unavailable(f"Cannot write the mail: {error.strerror}") from error
    if isinstance(backend, FileBackend):
        return (
            f"EMAIL_URL is not set, so nothing was sent. The mail to {to} is the file "
            f"mail/{backend.written[-1].name} in the data folder."
        )
    return f"The mail to {to} was handed over."


def refuses_for_good(code: int, reply: str) -> bool:
    """Whether a reply to RCPT says that the mailbox does not exist.

    Servers also answer RCPT with 5xx for a full mailbox, a rate limit, "relaying denied" or a bad
    sender. All of those can pass, so the mail must wait.
    """
    words = re.sub(r"\S*@\S*\s*", "", reply).lower()  # An address may hold any word.
    if not 500 <= code < 600 or "sender" in words:
        return False
    if status := _ENHANCED_STATUS.match(words):
        return status[1] in _BAD_RECIPIENT
    return bool(_NO_SUCH_MAILBOX.search(words))


def _send(backend: SmtpBackend, message: EmailMessage, recipients: list[str]) -> str:
    """In a thread, since nothing else bounds the look-up of the server's name."""
    progress, reply = Progress(time.monotonic() + DEADLINE_SECONDS), Future[str]()
    sender = sanitize_address(message.from_email, "utf-8")
    mime: Any = message.message()  # Its stubs lack `linesep`.
    content = mime.as_bytes(linesep="\r\n")

    def talk() -> None:
        try:
            _connect(backend, progress).sendmail(sender, recipients, content)
            reply.set_result(_reply(*progress.last_reply))
        except Exception as error:
            reply.set_exception(error)
        finally:
            progress.hang_up()

    threading.Thread(target=talk, name="smtp", daemon=True).start()
    if not wait([reply], DEADLINE_SECONDS).done:
        progress.cut()
    try:
        return reply.result(timeout=1)
    except (OSError, UnicodeError) as error:  # smtplib takes only ASCII credentials.
        raise _sort(error, progress) from error


def _connect(backend: SmtpBackend, progress: Progress) -> Connection:
    address = backend.host, backend.port
    options = {"local_hostname": internals.mail_domain(), "timeout": backend.timeout}
    connection: Connection
    if backend.use_ssl:
        connection = TlsConnection(progress, *address, context=backend.ssl_context, **options)
    else:
        connection = Connection(progress, *address, **options)
    if backend.use_tls:
        connection.starttls(context=backend.ssl_context)
    if backend.username and backend.password:
        connection.login(backend.username, backend.password)
    connection.ehlo_or_helo_if_needed()
    progress.is_ready = True
    return connection


def _sort(error: Exception, progress: Progress) -> Exception:
    is_late = progress.seconds_left() <= 0
    cause = f"It took more than {DEADLINE_SECONDS:g} s." if is_late else _explain(error)
    if not progress.is_ready:
        return Unavailable(f"Cannot use the mail server: {cause}")
    if progress.awaits_verdict:
        text = f"The mail server took the mail, but did not say that it accepts it: {cause}"
        return TryAgain(text, may_have_arrived=True)
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        address, (code, reply) = next(iter(error.recipients.items()))
        failure = Refused if refuses_for_good(code, _text(reply)) else TryAgain
        return failure(f"The mail server refuses the mail to {address}: {_reply(code, reply)}")
    # 421 is also how a server says that one connection has carried enough.
    if isinstance(error, smtplib.SMTPSenderRefused) and error.smtp_code != _CLOSING_CONNECTION:
        return Unavailable(f"The mail server refuses the sender: {_explain(error)}")
    return TryAgain(f"The mail server did not take the mail: {cause}")


def _explain(error: Exception) -> str:
    if isinstance(error, smtplib.SMTPResponseException):
        return _reply(error.smtp_code, error.smtp_error)
    if isinstance(error, UnicodeError):  # Its own text quotes a character of the password.
        return "EMAIL_URL holds a character that SMTP cannot carry."
    return _text(str(error) or type(error).__name__)


def _reply(code: int, text: str | bytes) -> str:
    return f"{code} {_text(text)}"


def _text(reply: str | bytes) -> str:
    """One short line that a log and both databases can hold."""
    text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    return " ".join(text.replace("\0", " ").split())[:MAX_ERROR_LENGTH]
