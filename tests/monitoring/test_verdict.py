import pytest

from monitoring.observations import Observation, Observed, Reason
from monitoring.packing import pack_observations, pack_result, unpack_observations, unpack_results
from monitoring.verdict import Verdict, judge
from tests.support.probes import NO_SOCKETS, NO_SUCH_NAME, OPEN, REFUSED, SILENT

OPEN_6 = OPEN._replace(address="::1")
NO_ROUTE_6 = Observation("::1", Observed.UNKNOWN, Reason.NO_ROUTE)


@pytest.mark.parametrize(
    ("expected", "seen", "verdict", "deciding"),
    [
        ("open", [OPEN], Verdict.OK, OPEN),
        ("open", [REFUSED], Verdict.DEVIATING, REFUSED),
        ("open", [OPEN_6, SILENT], Verdict.DEVIATING, SILENT),
        ("closed", [REFUSED, SILENT], Verdict.OK, REFUSED),
        ("closed", [REFUSED, OPEN_6], Verdict.DEVIATING, OPEN_6),
        ("closed", [NO_SUCH_NAME], Verdict.UNCHECKABLE, NO_SUCH_NAME),
        ("closed", [NO_SOCKETS], Verdict.PROBER_FAULT, NO_SOCKETS),
        ("closed", [NO_SOCKETS, OPEN_6], Verdict.DEVIATING, OPEN_6),
        ("open", [OPEN_6, NO_SOCKETS], Verdict.PROBER_FAULT, NO_SOCKETS),
        ("open", [OPEN, NO_ROUTE_6], Verdict.OK, OPEN),
        ("closed", [NO_ROUTE_6], Verdict.PROBER_FAULT, NO_ROUTE_6),
    ],
)
def test_the_worst_address_decides(expected, seen, verdict, deciding):
    assert judge(expected, seen) == (verdict, deciding)


def test_stored_bytes_keep_their_meaning():
    packed = pack_result(1_700_000_000_999, Verdict.DEVIATING, OPEN)
    assert packed.hex() == "6553f100103400"
    [read] = unpack_results(packed)
    assert (read.at.timestamp(), *read[1:]) == (1_700_000_000, "deviating", "open", 0.25)
    assert unpack_observations(pack_observations([NO_SUCH_NAME, NO_ROUTE_6])) == [
        NO_SUCH_NAME,
        NO_ROUTE_6,
    ]
