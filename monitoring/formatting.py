"""Counts and lengths of time in words."""

_UNITS = ((86400, "day", "d"), (3600, "hour", "h"), (60, "minute", "min"), (1, "second", "s"))


def every(interval: int) -> str:
    count, word = next((interval // size, word) for size, word, _ in _UNITS if interval >= size)
    return f"every {word}" if count == 1 else f"every {count} {word}s"


def span(seconds: float) -> str:
    """In its largest whole unit."""
    spans = (f"{int(seconds // size)} {symbol}" for size, _, symbol in _UNITS if seconds >= size)
    return next(spans, "0 s")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
