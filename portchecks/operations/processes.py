"""What this machine can prove about another process."""

from contextlib import suppress
from pathlib import Path

import psutil


def pid_space() -> str:
    """Equal for processes that mean the same by a process id. Empty if that cannot be known."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return ""


def has_ended(pid: int) -> bool:
    with suppress(psutil.Error):
        if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
            return True
    return not psutil.pid_exists(pid)
