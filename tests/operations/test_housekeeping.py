from monitoring.clock import now_ms
from portchecks.inventory.models import StateChange
from portchecks.operations import housekeeping
from portchecks.probing import rollups
from portchecks.probing.models import DailySummary, HourlySummary
from portchecks.probing.recording import record
from tests.support.probes import OPEN, result

DAY = 86_400


def test_hours_become_days_and_both_age_out(clock, add_check, monkeypatch):
    monkeypatch.setattr(rollups, "CHECKS_PER_CHUNK", 2)
    monkeypatch.setattr(housekeeping, "ROWS_PER_CHUNK", 4)
    clock.move_to(20_000 * DAY)
    checks = [add_check(port) for port in range(1, 6)]
    for _ in range(3):
        record([result(OPEN, check_id=check.pk, due_ms=now_ms()) for check in checks])
        clock.shift(3600)

    def counts_after(days):
        clock.shift(days * DAY)
        housekeeping.keep_history()
        return [model.objects.count() for model in (HourlySummary, DailySummary, StateChange)]

    assert counts_after(1) == [15, 5, 5]
    assert set(DailySummary.objects.values_list("period", "probes")) == {(20_000, 3)}
    assert counts_after(14) == [0, 5, 5]
    monkeypatch.setattr(rollups, "CHECKS_PER_CHUNK", 500)
    assert counts_after(386) == [0, 0, 5]


def test_old_changes_go_except_the_last_and_only_while_there_is_time(clock, add_check):
    check = add_check(1)
    for at_ms in (1, 2, 3):
        StateChange.objects.create(port_check=check, at_ms=at_ms)
    clock.shift(500 * DAY)
    housekeeping.keep_history(seconds=0)
    assert StateChange.objects.count() == 3
    housekeeping.keep_history()
    assert StateChange.objects.get().at_ms == 3
