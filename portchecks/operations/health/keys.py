"""What is wrong with the keys, in this process or in any that reports."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from portchecks.operations.keys.stored_secrets import find_unreadable
from portchecks.operations.models import KeyReport

_CURE = (
    "Put the earlier key back: SECRET_KEY, the file secret_key in the data folder, or one of "
    "PORTCHECKS_ENCRYPTION_KEYS. Then restart. If it is gone for good, run "
    "`portchecks rotate_secrets --give-up-unreadable`."
)


def key_troubles() -> list[str]:
    reports = list(KeyReport.objects.current().order_by("process"))
    return [*_wrong_keys(reports), *_differing_keys(reports)]


def _wrong_keys(reports: Sequence[KeyReport]) -> Iterator[str]:
    if failing := [report for report in reports if report.unreadable]:
        who = ", ".join(report.process for report in failing)
        yield f"Wrong key: {failing[0].unreadable} cannot be decrypted by {who}. {_CURE}"
    elif unreadable := find_unreadable():
        yield f"Wrong key: {unreadable} cannot be decrypted by this process. {_CURE}"


def _differing_keys(reports: Sequence[KeyReport]) -> Iterator[str]:
    for one, other in combinations(reports, 2):
        # A process that ended before the other began shows only that the key was changed.
        ran_together = one.seen_ms >= other.started_ms and other.seen_ms >= one.started_ms
        if ran_together and one.secret_key_digest != other.secret_key_digest:
            yield (
                f"Keys differ: {one.process} and {other.process} do not have the same SECRET_KEY, "
                "so each refuses the links and proofs that the other signs. Give every host the "
                "same one, and restart."
            )
            return
