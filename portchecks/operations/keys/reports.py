"""Each host has its own settings, so each process that needs the keys reports on its own."""

import socket
import time

from django.utils.crypto import salted_hmac

from monitoring.clock import now_ms
from portchecks.operations.keys.stored_secrets import find_unreadable
from portchecks.operations.models import KeyReport


class KeyReporter:
    def __init__(self, part: str, pid: int) -> None:
        self._process = f"{part} (pid {pid} on {socket.gethostname()})"
        self._started_ms = now_ms()
        self._due_at = 0.0

    def report_if_due(self) -> None:
        if time.monotonic() < self._due_at:
            return
        digest = salted_hmac("key report", "", algorithm="sha256").hexdigest()[:16]
        report = {
            "started_ms": self._started_ms,
            "seen_ms": now_ms(),
            "secret_key_digest": digest,
            "unreadable": str(find_unreadable()),
        }
        KeyReport.objects.bulk_create(
            [KeyReport(process=self._process, **report)],
            update_conflicts=True,
            unique_fields=["process"],
            update_fields=list(report),
        )
        self._due_at = time.monotonic() + KeyReport.REPORT_SECONDS
