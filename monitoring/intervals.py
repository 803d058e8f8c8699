"""The intervals on offer. An interval is a number of seconds."""

HOUR = 3600
DAY = 24 * HOUR
DEFAULT_INTERVAL = 60

SPELLINGS = {
    10: "10s",
    30: "30s",
    60: "1m",
    300: "5m",
    600: "10m",
    900: "15m",
    1800: "30m",
    HOUR: "1h",
    3 * HOUR: "3h",
    6 * HOUR: "6h",
    12 * HOUR: "12h",
    DAY: "1d",
}
INTERVALS = tuple(SPELLINGS)
