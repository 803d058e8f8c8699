"""Hands a mail to the server, and sorts each error by what to do about it."""

import re
import smtplib
from contextlib import suppress

from django.core.mail import EmailMessage, get_connection
from django.core.mail.message import sanitize_address

from portchecks.alerts.channels.failures import Refused, TryAgain, Unavailable

MAX_ERROR_LENGTH = 500
_CLOSING_CONNECTION = 421
_NO_SUCH_MAILBOX = frozenset({501, 550, 551, 553})
_ENHANCED_STATUS = re.compile(r"5\.(\d+)\.(\d+)")
_ABOUT_THE_SENDER = re.compile("relay|auth|sender", re.IGNORECASE)


def hand_over(message: EmailMessage) -> None:
    try:
        sanitize_address(message.to[0], "utf-8")
    except ValueError as error:
        raise Refused(str(error)) from error
    backend = get_connection()
    try:
        try:
            backend.open()
        except (OSError, UnicodeError) as error:  # smtplib takes only ASCII credentials.
            raise Unavailable(f"Cannot use the mail server: {_explain(error)}") from error
        backend.send_messages([message])
    except OSError as error:
        raise _sort(error) from error
    finally:
        with suppress(OSError):
            backend.close()


def refuses_for_good(code: int, reply: str) -> bool:
    """Whether a reply to RCPT blames the mailbox.

    Servers also answer RCPT with 5xx for "relaying denied" or "sign in first". An operator can
    put that right, so the mail must wait.
    """
    if not 500 <= code < 600:
        return False
    if status := _ENHANCED_STATUS.match(reply):
        # RFC 3463: 5.1.x is an address and 5.2.x a mailbox, but 5.1.7 and 5.1.8 are the sender's.
        return status[1] in ("1", "2") and status[0] not in ("5.1.7", "5.1.8")
    return code in _NO_SUCH_MAILBOX and not _ABOUT_THE_SENDER.search(reply)


def _sort(error: OSError) -> Exception:
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        [(code, reply)] = error.recipients.values()
        text = _text(reply)
        return (Refused if refuses_for_good(code, text) else TryAgain)(f"{code} {text}")
    # 421 is also how a server says that one connection has carried enough.
    if isinstance(error, smtplib.SMTPSenderRefused) and error.smtp_code != _CLOSING_CONNECTION:
        return Unavailable(f"The mail server refuses the sender: {_explain(error)}")
    return TryAgain(_explain(error))


def _explain(error: Exception) -> str:
    if isinstance(error, smtplib.SMTPResponseException):
        return f"{error.smtp_code} {_text(error.smtp_error)}"
    if isinstance(error, UnicodeError):  # Its own text quotes a character of the password.
        return "EMAIL_URL holds a character that SMTP cannot carry."
    return _text(str(error) or type(error).__name__)


def _text(reply: str | bytes) -> str:
    """One short line that a log and both databases can hold."""
    text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    return " ".join(text.replace("\0", " ").split())[:MAX_ERROR_LENGTH]
