"""Waiting, with a bar on a terminal and a line for each step elsewhere."""

import time
from collections.abc import Callable

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn


class Steps:
    def __init__(self, console: Console, scenario: str) -> None:
        self._console, self._scenario = console, scenario

    def say(self, text: str) -> None:
        self._console.print(f"{time.strftime('%X')} {self._scenario}: {text}", markup=False)

    def wait(
        self,
        text: str,
        seconds: float,
        until: Callable[[], object] | None,
        every: float,
        meanwhile: Callable[[], None],
    ) -> bool:
        """Wait for `seconds`, or less if `until()` comes true. Returns whether it did."""
        self.say(text if until else f"{text} ({max(0, seconds):.0f} s)")
        start = time.monotonic()
        terminal = self._console.is_terminal
        with Progress(
            TextColumn("  "),
            BarColumn(),
            TimeElapsedColumn(),
            console=self._console if terminal else Console(quiet=True),
            auto_refresh=False,
            transient=True,
        ) as progress:
            bar = progress.add_task(text, total=seconds)
            while not (until and until()):
                meanwhile()
                elapsed = time.monotonic() - start
                if elapsed >= seconds:
                    return False
                progress.update(bar, completed=elapsed, refresh=terminal)
                time.sleep(min(every, seconds - elapsed))
        return True
