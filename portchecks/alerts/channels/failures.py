"""The ways in which sending fails. Each carries text that customers will read."""

from collections.abc import Mapping


class Refused(Exception):
    """This recipient will never accept a message."""


class TryAgain(Exception):
    """The message may pass later, but not within `seconds`.

    It `may_have_arrived` if it was handed over whole and no answer came.
    """

    def __init__(self, text: str, seconds: float = 0, *, may_have_arrived: bool = False) -> None:
        super().__init__(text)
        self.seconds, self.may_have_arrived = seconds, may_have_arrived


class Moved(TryAgain):
    """The service names a new destination. The channel takes these settings, and sends again."""

    def __init__(self, text: str, settings: Mapping[str, str]) -> None:
        super().__init__(text)
        self.settings = settings


class Unavailable(TryAgain):
    """No mail can pass now: the operator's mail server is down, or wrongly configured."""
