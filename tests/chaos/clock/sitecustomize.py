"""On PYTHONPATH, this shifts the wall clock of every process by the seconds in CLOCK_FILE."""

import mmap
import os
import struct
import time

import time_machine

_offset = mmap.mmap(os.open(os.environ["CLOCK_FILE"], os.O_RDONLY), 8, access=mmap.ACCESS_READ)
_boot_ns = time.time_ns() - time.monotonic_ns()

time_machine.travel(0).start().time_ns = lambda: (
    _boot_ns + time.monotonic_ns() + struct.unpack("q", _offset)[0] * 10**9
)
