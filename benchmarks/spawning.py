import multiprocessing
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any


@contextmanager
def in_own_process(serve: Callable[..., None], *arguments: Any) -> Iterator[Connection]:
    """Run `serve(pipe, *arguments)` for the length of the block, which gets the other end."""
    ours, theirs = multiprocessing.Pipe()
    context = multiprocessing.get_context("spawn")
    process = context.Process(target=_main, args=(serve, theirs, *arguments))
    process.start()
    theirs.close()
    try:
        yield ours
    finally:
        process.kill()
        process.join()
        ours.close()


def _main(serve: Callable[..., None], *arguments: Any) -> None:
    # After Ctrl-C it must keep its ports until the product has stopped probing them.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError):
        serve(*arguments)
