import pytest

from monitoring.intervals import SPELLINGS, parse_interval


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        *SPELLINGS.items(),
        (60, " 1 min. "),
        (60, "60s"),
        (60, "every minute"),
        (300, "00:05:00"),
        (300, "five minutes"),
        (900, "15 Minutes"),
        (1800, "0,5 h"),
        (1800, "half-hourly"),
        (3600, "Hourly"),
        (86400, "24h"),
        (86400, "once a day"),
    ],
)
def test_reads(seconds, text):
    assert parse_interval(text) == seconds


@pytest.mark.parametrize("text", ["", "2m", "weekly", "-1m", "1 month", "60", "soon", "1:00"])
def test_anything_else_lists_the_choices(text):
    with pytest.raises(ValueError, match="10s, 30s, 1m, 5m, 10m, 15m, 30m, 1h, 3h, 6h, 12h, 1d"):
        parse_interval(text)


def test_a_long_text_is_refused_before_it_is_normalised():
    with pytest.raises(ValueError, match="not an interval"):
        parse_interval("\N{COMBINING ACUTE ACCENT}\N{COMBINING DOT BELOW}" * 5_000_000)
