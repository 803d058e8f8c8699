"""The three ways in which sending fails. Each carries the text that operators will read."""


class Refused(Exception):
    """This recipient will never accept the message."""


class TryAgain(Exception):
    """This message failed, and may pass later. Others may pass now."""


class Unavailable(Exception):
    """No message can pass now: the service is down, or wrongly configured."""
