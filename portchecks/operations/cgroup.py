"""This process's memory control group, in version 1 or 2."""

from pathlib import Path

_UNLIMITED = 2**60  # Version 1 writes "no limit" as a number near 2^63.


def memory_limit_bytes(root: Path = Path("/")) -> int | None:
    """The lowest limit on the way up from this process's group."""
    values = [
        value
        for folder in _folders(root)
        for name in ("memory.max", "memory.limit_in_bytes")
        for value in _words(folder / name)
    ]
    return min((int(v) for v in values if v.isdecimal() and int(v) < _UNLIMITED), default=None)


def oom_kills(root: Path = Path("/")) -> int:
    """How many of the group's processes the kernel has killed for lack of memory."""
    for folder in _folders(root):
        words = _words(folder / "memory.events") or _words(folder / "memory.oom_control")
        if "oom_kill" in words:
            return int(words[words.index("oom_kill") + 1])
    return 0


def _folders(root: Path) -> list[Path]:
    """From the group up to the mount point, which is the group itself inside a container."""
    groups = {
        controller: path
        for _, controllers, path in (w.split(":", 2) for w in _lines(root / "proc/self/cgroup"))
        for controller in controllers.split(",")
    }
    controller = "memory" if "memory" in groups else ""
    group = Path(groups.get(controller, "/").lstrip("/"))
    return [root / "sys/fs/cgroup" / controller / each for each in (group, *group.parents)]


def _lines(path: Path) -> list[str]:
    return path.read_text().splitlines() if path.exists() else []


def _words(path: Path) -> list[str]:
    return " ".join(_lines(path)).split()
