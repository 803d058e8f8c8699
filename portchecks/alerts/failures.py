"""The three ways in which sending fails. Each carries text that customers will read."""


class Refused(Exception):
    """This recipient will never accept a message."""


class TryAgain(Exception):
    """The message may pass later, but not within `seconds`."""

    def __init__(self, text: str, seconds: float = 0) -> None:
        super().__init__(text)
        self.seconds = seconds


class Unavailable(TryAgain):
    """No mail can pass now: the operator's mail server is down, or wrongly configured."""
