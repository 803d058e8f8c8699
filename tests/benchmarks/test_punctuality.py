import pytest

from benchmarks.punctuality import Timeline, quantile


def timeline(*checks, end=240):
    return Timeline(checks, interval=60, start=0, end=end)


def test_a_punctual_check_has_no_error():
    result = timeline([10, 70, 130, 190]).overall()
    assert (result.gaps, result.max_ms, result.missed, result.doubled) == (3, 0, 0, 0)


def test_a_late_probe_shows_when_it_comes_and_an_interval_later():
    steps = timeline([10, 70.25, 130, 190]).over_time(60)
    assert [(at, step.max_ms) for at, step in steps] == [(60, 250), (120, 250), (180, 0)]


@pytest.mark.parametrize(
    ("times", "missed"),
    [
        pytest.param([10, 190], 2, id="in the middle"),
        pytest.param([130, 190], 2, id="starts late"),
        pytest.param([10, 70], 2, id="stops early"),
        pytest.param([], 3, id="never seen"),
        pytest.param([10, 90, 130, 190], 0, id="late is not missed"),
        pytest.param([60.4, 120, 179.6], 0, id="due at the very edges"),
    ],
)
def test_missed_probes(times, missed):
    assert timeline(times).overall().missed == missed


def test_a_missed_probe_is_dated_by_its_slot():
    steps = timeline([10, 70, 190]).over_time(60)
    assert [step.missed for _, step in steps] == [0, 1, 0]


def test_an_extra_probe_is_doubled_and_hides_no_miss():
    result = timeline([10, 11, 130, 190]).overall()
    assert (result.doubled, result.missed) == (1, 1)


def test_probes_outside_the_window_do_not_count():
    seen = timeline([-3, 10, 70, 125], [-5], end=120)
    assert (seen.probes, seen.never_seen, seen.overall().doubled) == (2, 1, 0)


def test_quantiles_are_by_nearest_rank():
    values = list(range(1, 201))
    assert [quantile(values, share) for share in (0.5, 0.99, 1)] == [100, 198, 200]
    assert quantile([1, 900], 0.99) == 900


def test_no_gap_gives_no_figure_rather_than_a_perfect_one():
    assert timeline([]).overall().p99_ms is None
