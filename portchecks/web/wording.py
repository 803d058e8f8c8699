"""Counts in words."""


def ports(count: int) -> str:
    return "1 port" if count == 1 else f"{count} ports"
