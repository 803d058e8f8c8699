"""What an operator would notice: a mail, or a 503 from /healthz/lanes."""

import sys
import threading
import time
from urllib.error import HTTPError

ADDRESS = "operator@portchecks.test"
_LOOK_SECONDS = 2


def start_web(stack):
    command = [sys.executable, "-m", "uvicorn", "config.asgi:application", "--port", stack.port]
    stack.start("web", [*map(str, command), "--lifespan=off", "--no-access-log"])


def lanes_status(stack):
    """None if there is no answer."""
    try:
        stack.get("/healthz/lanes")
    except HTTPError as error:
        with error:
            return error.code
    except OSError:
        return None
    return 200


def subjects(smtp):
    mails = [mail for mail in smtp.messages if mail["To"] == ADDRESS]
    return [mail["Subject"].removeprefix("[Portchecks] ") for mail in mails]


class Operator(threading.Thread):
    """Inside a `with` block, notes when it is alarmed."""

    def __init__(self, stack, smtp):
        super().__init__(daemon=True)
        self._stack, self._smtp = stack, smtp
        self._alarmed_at = []
        self._leaving = threading.Event()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._leaving.set()
        self.join()

    def was_alarmed(self, start, end):
        return any(start <= at <= end for at in self._alarmed_at)

    def run(self):
        read = 0
        while not self._leaving.wait(_LOOK_SECONDS):
            new = subjects(self._smtp)[read:]
            read += len(new)
            is_mailed = any("healthy again" not in each and "is back" not in each for each in new)
            if is_mailed or lanes_status(self._stack) == 503:
                self._alarmed_at.append(time.time())
