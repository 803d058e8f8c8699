import signal
from pathlib import Path


def is_monitor(process):
    """It alone ignores SIGTERM. Age cannot tell: it moves with the wall clock."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    ignored = int(status.partition("SigIgn:")[2].split()[0], 16)
    return bool(ignored >> (signal.SIGTERM - 1) & 1)
