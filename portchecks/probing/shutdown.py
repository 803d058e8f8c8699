"""Tells running batches that their worker is shutting down, so that they hand back the rest.

A stopping worker takes no ticks. Waiting for its batches would leave the lane idle meanwhile.
"""

import mmap

_flag: mmap.mmap | bytearray = bytearray(1)


def share_with_children() -> None:
    """Call in the worker's parent, before the pool forks."""
    global _flag  # noqa: PLW0603
    _flag = mmap.mmap(-1, 1)


def request() -> None:
    _flag[0] = 1


def is_requested() -> bool:
    return bool(_flag[0])
