from itertools import product

from monitoring.clock import now_ms
from monitoring.observations import Observed
from monitoring.verdict import Verdict
from portchecks.inventory import writes
from portchecks.inventory.filters import having_status
from portchecks.inventory.models import Check, CheckState, Status


def test_selecting_by_status_agrees_with_the_status_that_is_shown(team):
    cases = list(product([False, True], [0, now_ms() + 600_000], ["", *Observed], Verdict))
    server = writes.create_server(team, host="127.0.0.1")
    checks = writes.create_checks(server, range(1, len(cases) + 1))
    for check, (paused, fresh_until_ms, observed, confirmed) in zip(checks, cases, strict=True):
        Check.objects.filter(pk=check.pk).update(paused=paused)
        CheckState.objects.filter(pk=check.pk).update(
            fresh_until_ms=fresh_until_ms, observed=observed, confirmed=confirmed
        )
    for status in Status.values:
        shown = set(Check.objects.with_status().filter(status=status))
        assert shown
        assert set(having_status(Check.objects.all(), status)) == shown
