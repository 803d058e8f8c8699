import pytest

from monitoring.ports import parse_ports


@pytest.mark.parametrize(
    ("text", "ports"),
    [
        ("22, 80, 8000-8002", [22, 80, 8000, 8001, 8002]),
        ("80,443", [80, 443]),
        (" 443;22 80,22, ", [22, 80, 443]),
        ("8000 – 8001", [8000, 8001]),
        ("443.0", [443]),
        ("443,00", [443]),
        ("22/tcp, 80/TCP", [22, 80]),
        ("４４３", [443]),
        ("1-256", list(range(1, 257))),
    ],
)
def test_reads(text, ports):
    assert parse_ports(text) == ports


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "Enter a port"),
        *((text, "1 to 65535") for text in ("0", "65536", "-1", "80-", "shh", "44.5", "8.000")),
        ("8,080", "thousands"),
        ("3 306", "thousands"),
        ("90-80", "backwards"),
        ("53/udp", "TCP only"),
        ("1-257", "256"),
        pytest.param("1," * 100_000, "256", id="endless"),
    ],
)
def test_refuses_with_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_ports(text)


def test_ranges_may_overlap_in_any_order():
    assert parse_ports("7-9, 2-4, 3, 1-8, 12", limit=10) == [*range(1, 10), 12]
