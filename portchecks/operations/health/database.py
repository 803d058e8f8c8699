"""Whether the database takes writes. Nothing can record that it does not, so each reader tries."""

import errno
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from django.db import Error as DatabaseError
from django.db import connection, transaction

from monitoring.clock import now_ms
from portchecks.database_errors import Outage, outage_of
from portchecks.operations.models import BeatHeartbeat, WatchdogState, Worker

# A full disk still takes writes that reuse space. So each trial also asks for new space.
TRIAL_FILE_BYTES = 128 << 10
# SQLite frees its write-ahead log when all have let go of it, and soon needs that space again.
_LEAST_FREE_BYTES = 8 << 20
_LOCK_WAIT_MS = 500
_CURES = {
    Outage.READ_ONLY: "Make it writable, or point DATABASE_URL at the primary.",
    Outage.FULL: "Free some space.",
    Outage.DISK_FAILS: "Look at the disk, its quota and the limit on the size of files.",
    Outage.LOCKED: "Look for a frozen process, or a long import.",
    Outage.UNREACHABLE: "Start it, or correct DATABASE_URL.",
}


class DatabaseTrouble(NamedTuple):
    outage: Outage
    error: str  # In the database's own words.

    @classmethod
    def of(cls, error: Exception) -> "DatabaseTrouble | None":
        outage = outage_of(error)
        return outage and cls(outage, str(error).partition("\n")[0])

    @property
    def sentence(self) -> str:
        return (
            f"{self.outage.headline} ({self.error}). Probes and alerts stop while nothing can be "
            f"stored, and resume by themselves. {_CURES[self.outage]}"
        )


def try_writing() -> DatabaseTrouble | None:
    """Changes nothing, and waits for no lock for long."""
    try:
        return _try_sqlite() if connection.vendor == "sqlite" else _try_postgres()
    except DatabaseError as error:
        if trouble := DatabaseTrouble.of(error):
            return trouble
        raise


def _try_postgres() -> DatabaseTrouble | None:
    with transaction.atomic(), connection.cursor() as cursor:
        # A read-only server refuses this, although it matches no row.
        WatchdogState.objects.filter(pk=0).update(trial_ms=0)
        # These rows outgrow work_mem and go to a temporary file, which leaves no dead rows.
        cursor.execute("SET LOCAL work_mem = '64kB'")
        cursor.execute("SELECT count(*) FROM generate_series(1, 5000)")
        transaction.set_rollback(True)
    return None


def _try_sqlite() -> DatabaseTrouble | None:
    folder = Path(connection.settings_dict["NAME"]).parent
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(TRIAL_FILE_BYTES))
    except OSError as error:
        outages = {errno.ENOSPC: Outage.FULL, errno.EROFS: Outage.READ_ONLY}
        outage = outages.get(error.errno or 0, Outage.DISK_FAILS)
        return DatabaseTrouble(outage, f"{folder}: {error.strerror}")
    disk = shutil.disk_usage(folder)
    if disk.free < min(_LEAST_FREE_BYTES, disk.total // 10):
        return DatabaseTrouble(Outage.FULL, f"{folder}: {disk.free >> 10:,} kB are left")
    try:
        _write_without_waiting()
    except DatabaseError as error:
        # Writers take turns all the time. The lock is a trouble once it keeps every report out.
        if outage_of(error) != Outage.LOCKED or _have_reports_stopped():
            raise
    return None


def _write_without_waiting() -> None:
    with connection.cursor() as cursor:
        usual_ms = cursor.execute("PRAGMA busy_timeout").fetchone()[0]
        cursor.execute(f"PRAGMA busy_timeout = {_LOCK_WAIT_MS}")
        try:
            WatchdogState.objects.update(trial_ms=now_ms())
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual_ms}")


def _have_reports_stopped() -> bool:
    heartbeats = BeatHeartbeat.objects.filter(at_ms__gte=now_ms() - Worker.SILENT_AFTER_MS)
    return not (heartbeats.exists() or Worker.objects.alive().exists())
