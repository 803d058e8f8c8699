"""Tells running batches that their worker is shutting down, so that they hand back the rest.

A stopping worker takes no ticks. Waiting for its batches would leave the lane idle meanwhile.
"""

import mmap

# Mapped in the worker's parent, and so shared with every process that it forks.
_flag = mmap.mmap(-1, 1)


def request() -> None:
    _flag[0] = 1


def is_requested() -> bool:
    return bool(_flag[0])
