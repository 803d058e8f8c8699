"""The statements on the probe path, where the ORM would cost more than the probe.

Reads leave other conditions to their callers: if stale statistics say that a condition matches no
row, PostgreSQL unpacks the JSON again for every row that does match, which takes seconds.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields
from itertools import chain, starmap
from operator import attrgetter
from typing import Any, NamedTuple
from zlib import crc32

from django.db import Error as DatabaseError
from django.db import connection

from monitoring.probes import Probe
from monitoring.slots import STALE_AFTER_MS
from monitoring.state import State, Tally
from portchecks import bulk
from portchecks.inventory.models import DEFAULT_LOCATION, CheckState
from portchecks.probing.models import HourlySummary, Punctuality, ResolvedName

# `State` and `Probe` declare what is read and written, and in which order. A field of a probe is
# the column of its check that has the same name, unless it is listed here.
_STATE_COLUMNS = [field.name for field in fields(State)]
_PROBE_COLUMNS_ELSEWHERE = {
    "check_id": "c.id",
    "host": "s.host",
    "family": "s.family",
    "team_id": "s.team_id",
    "revision": "st.revision",
    "last_due_ms": "st.last_due_ms",
    "due_ms": "due.due_ms",
    # Only a mark, so that a bare connect costs no more to load. `services` fills it in.
    "service": "CASE WHEN c.protocol <> 'tcp' OR c.tls <> 'none' THEN 1 END",
}
_PROBE_COLUMNS = [_PROBE_COLUMNS_ELSEWHERE.get(name, f'c."{name}"') for name in Probe._fields]
_LOCK_NOT_AVAILABLE = "55P03"
_state_values = attrgetter(*_STATE_COLUMNS)


class Claim(NamedTuple):
    due_ms: int
    check_id: int
    interval: int


class Repeat(NamedTuple):
    """A good result of a regular slot, which may be the same as the one before."""

    check_id: int
    revision: int
    interval_ms: int
    due_ms: int
    started_ms: int
    connect_us: int | None
    addresses: str
    detail: str
    packed: str  # In hexadecimal.


def release_locks_if_frozen() -> None:
    """End this transaction if its process freezes, or its host is cut off, while it holds locks."""
    if bulk.is_postgres():
        _execute("SET LOCAL idle_in_transaction_session_timeout = '10s'", None)


def limit_lock_waits(wait_ms: int = 500) -> None:
    """For this transaction. A wait that runs out raises an error that `was_blocked` knows."""
    if bulk.is_postgres():
        _execute(f"SET LOCAL lock_timeout = {wait_ms:d}", None)


def was_blocked(error: DatabaseError) -> bool:
    return getattr(error.__cause__, "sqlstate", None) == _LOCK_NOT_AVAILABLE


def try_lock(name: str) -> bool:
    """Held until the transaction ends. On SQLite, a transaction has the whole database."""
    if not bulk.is_postgres():
        return True
    return bool(_fetch("SELECT pg_try_advisory_xact_lock(%s)", [crc32(name.encode())])[0][0])


def follow_cursors(cursors: Mapping[int, int], horizon_ms: int) -> list[Claim]:
    """The slots between each interval's cursor and the horizon, which is at most an interval on."""
    ranges = [
        (start, interval, from_ms - start, horizon_ms - start)
        for interval, from_ms in cursors.items()
        for start in range(from_ms - from_ms % (interval * 1000), horizon_ms, interval * 1000)
    ]
    one_range = """
        SELECT CAST(%s AS bigint) + offset_ms, port_check_id, "interval" FROM inventory_schedule
        WHERE next_slot_ms IS NULL AND "interval" = %s AND offset_ms >= %s AND offset_ms < %s
    """
    return list(map(Claim._make, _fetch_each(one_range, ranges)))


def latest_stored_slots(intervals: Sequence[int]) -> dict[int, int]:
    """By interval. One with no stored slot is left out."""
    of_one = """
        SELECT %s, max(next_slot_ms) FROM inventory_schedule
        WHERE "interval" = %s AND next_slot_ms IS NOT NULL
    """
    rows = _fetch_each(of_one, [(interval, interval) for interval in intervals])
    return {interval: slot_ms for interval, slot_ms in rows if slot_ms is not None}


def count_stored_slots(intervals: Sequence[int], horizon_ms: int, at_most: int) -> int:
    due = f"SELECT 1 {_stored_slots(intervals, horizon_ms)} LIMIT {at_most:d}"
    return int(_fetch(f"SELECT count(*) FROM ({due}) AS due", None)[0][0])


def lock_slots(intervals: Sequence[int], horizon_ms: int, limit: int) -> list[int]:
    """The ids of checks with a stored slot before the horizon, but for what an edit has locked."""
    due = _stored_slots(intervals, horizon_ms)
    rows = _fetch(f"SELECT port_check_id {due} LIMIT {limit:d} {_skip_locked()}", None)
    return [check_id for (check_id,) in rows]


def lock_slots_by_turns(
    intervals: Sequence[int], horizon_ms: int, limit: int
) -> list[tuple[int, int]]:
    """As `lock_slots`, but each team's oldest slot, then each team's second, and so on.

    Each row is a check's id and its team's.
    """
    in_line = f"""
        SELECT due.port_check_id, s.team_id,
            row_number() OVER (PARTITION BY s.team_id ORDER BY due.next_slot_ms) AS turn
        FROM (SELECT port_check_id, next_slot_ms {_stored_slots(intervals, horizon_ms)}) AS due
        JOIN inventory_check c ON c.id = due.port_check_id
        JOIN inventory_server s ON s.id = c.server_id
        ORDER BY turn
    """
    if bulk.is_postgres():
        # One by one until there are enough. A lock is a write, and holds up the check's next edit.
        # COALESCE rules out the index of stored slots, which stale statistics may call empty.
        in_line = f"""
            SELECT in_line.* FROM ({in_line}) AS in_line, LATERAL (
                SELECT 1 FROM inventory_schedule WHERE port_check_id = in_line.port_check_id
                AND COALESCE(next_slot_ms, {horizon_ms:d}) < {horizon_ms:d} {_skip_locked()}
            ) AS free ORDER BY turn
        """
    rows = _fetch(f"{in_line} LIMIT {limit:d}", None)
    return [(check_id, team_id) for check_id, team_id, _turn in rows]


def claim_slots(
    check_ids: Collection[int], current_ms: int, horizon_ms: int, *, may_follow: bool
) -> list[Claim]:
    """Advance these stored slots. The cursors must move to the horizon as well.

    A check that is several slots behind `current_ms` jumps to the last of them. One that has then
    caught up follows its cursor, if it may.

    They must be locked already. Were they locked within the update, PostgreSQL would go through all
    the ids again for each row that a batch had just handed back, which takes a minute.
    """
    step = '("interval" * 1000)'
    behind = "CASE WHEN next_slot_ms < %(current)s THEN %(current)s - next_slot_ms ELSE 0 END"
    advanced = f"next_slot_ms + (({behind}) / {step} + 1) * {step}"
    stored = f"CASE WHEN {advanced} < %(horizon)s THEN {advanced} END" if may_follow else advanced
    from_cursor = f"%(horizon)s + (offset_ms + {step} - %(horizon)s %% {step}) %% {step}"
    listed = ",".join(map(str, check_ids))
    # As an array, PostgreSQL looks the ids up instead of joining against the whole table.
    is_due = f"= ANY('{{{listed}}}'::bigint[])" if bulk.is_postgres() else f"IN ({listed})"
    rows = _fetch(
        f"""
        UPDATE inventory_schedule
        SET next_slot_ms = {stored}, offset_ms = next_slot_ms %% {step}
        WHERE port_check_id {is_due}
        RETURNING COALESCE(next_slot_ms, {from_cursor}) - {step}, port_check_id, "interval"
        """,
        {"current": current_ms, "horizon": horizon_ms},
    )
    return list(map(Claim._make, rows))


def _stored_slots(intervals: Sequence[int], horizon_ms: int) -> str:
    listed = ", ".join(str(int(interval)) for interval in intervals)
    return (
        f'FROM inventory_schedule WHERE "interval" IN ({listed}) AND next_slot_ms < {horizon_ms:d}'
    )


def load_probes(entries: bulk.Rows, location: str = DEFAULT_LOCATION) -> list[tuple[Probe, bool]]:
    """For each (check id, due time): the probe, and whether its check is paused or elsewhere."""
    rows = _fetch(
        f"""
        SELECT c.paused OR c.location <> %s, {", ".join(_PROBE_COLUMNS)}
        FROM {bulk.json_table({"check_id": "bigint", "due_ms": "bigint"})} AS due
        JOIN inventory_check c ON c.id = due.check_id
        JOIN inventory_server s ON s.id = c.server_id
        JOIN inventory_checkstate st ON st.port_check_id = c.id
        """,
        [location, bulk.as_json(entries)],
    )
    return [(Probe._make(probe), is_unwanted) for is_unwanted, *probe in rows]


def lock_states(check_ids: Collection[int]) -> dict[int, State]:
    """Leaves out rows that are locked, so that a long import never holds up recording."""
    rows = _fetch(
        f"""
        SELECT {", ".join(_STATE_COLUMNS)} FROM inventory_checkstate
        WHERE port_check_id IN {bulk.json_table({"id": "bigint"})} {_skip_locked()}
        """,
        [bulk.as_json([(check_id,) for check_id in check_ids])],
    )
    return {state.port_check_id: state for state in starmap(State, rows)}


def save_states(states: Collection[State]) -> None:
    bulk.update(CheckState, _STATE_COLUMNS, list(map(_state_values, states)))


def lock_tallies(check_ids: Collection[int], but_hour: int) -> dict[int, tuple[int, Tally]]:
    """By check id, the hour and the tally of each unlocked state that counts another hour."""
    rows = _fetch(
        f"""
        SELECT port_check_id, hour, {", ".join(Tally._fields)} FROM inventory_checkstate
        WHERE port_check_id IN {bulk.json_table({"id": "bigint"})} {_skip_locked()}
        """,
        [bulk.as_json([(check_id,) for check_id in check_ids])],
    )
    return {pk: (hour, Tally._make(counts)) for pk, hour, *counts in rows if hour != but_hour}


def save_repeats(
    repeats: Sequence[Repeat], hour: int, most_recent_bytes: int, *, start_hour: bool = False
) -> set[int]:
    """Does what `State.take` would, to the states that expect just that. Returns their ids.

    With `start_hour`, their tallies begin anew. The caller must hold and keep the old ones.
    """
    if not repeats:
        return set()
    added = {
        "probes": "1",
        "connects": "CASE WHEN given.connect_us IS NULL THEN 0 ELSE 1 END",
        "connect_total_us": "COALESCE(given.connect_us, 0)",
    }
    if start_hour:
        tally = [f"hour = {hour:d}", *(f"{name} = {added.get(name, 0)}" for name in Tally._fields)]
    else:
        tally = [f"{name} = {name} + {more}" for name, more in added.items()]
    types = dict.fromkeys(Repeat._fields, "bigint") | {"addresses": "text", "detail": "text"}
    if bulk.is_postgres():
        recent, types["packed"] = "given.packed || recent", "bytea"
    else:
        connection.ensure_connection()
        connection.connection.create_function("prepend_hex", 2, _prepend_hex)
        recent = "prepend_hex(given.packed, recent)"
    rows = _fetch(
        f"""
        UPDATE inventory_checkstate AS st
        SET last_slot_ms = given.due_ms,
            last_due_ms = given.due_ms,
            fresh_until_ms = fresh_until_ms + given.interval_ms,
            probed_at_ms = given.started_ms,
            connect_us = given.connect_us,
            {", ".join(tally)},
            recent = {recent}
        FROM {bulk.json_table(types)} AS given
        WHERE st.port_check_id = given.check_id AND CASE WHEN
            st.revision = given.revision AND hour {"<>" if start_hour else "="} {hour:d}
            AND last_slot_ms = given.due_ms - given.interval_ms AND last_due_ms < given.due_ms
            AND fresh_until_ms = given.due_ms + {STALE_AFTER_MS:d}
            AND probed_at_ms <= given.started_ms
            AND confirmed = 'ok' AND latest = 'ok' AND streak = 0
            AND st.addresses = given.addresses AND st.detail = given.detail
            AND length(recent) < {most_recent_bytes:d}
        THEN TRUE ELSE FALSE END
        RETURNING port_check_id
        """,
        [bulk.as_json(repeats)],
    )
    return {check_id for (check_id,) in rows}


def _prepend_hex(digits: str, rest: bytes) -> bytes:
    return bytes.fromhex(digits) + rest


def load_older_results(check_ids: Collection[int]) -> dict[int, bytes]:
    rows = _fetch(
        f"""
        SELECT port_check_id, packed FROM inventory_olderresults
        WHERE port_check_id IN {bulk.json_table({"id": "bigint"})}
        """,
        [bulk.as_json([(check_id,) for check_id in check_ids])],
    )
    return dict(rows)


def add_hourly_summaries(rows: bulk.Rows) -> None:
    """Each row is an hour, a check id and a `Tally`."""
    columns = ("period", "port_check_id", *Tally._fields)
    bulk.insert(HourlySummary, columns, rows, or_add=Tally._fields)


def add_punctuality(rows: bulk.Rows) -> None:
    bulk.insert(Punctuality, ("team_id", "hour", "bucket_ms", "slots"), rows, or_add=["slots"])


def roll_up_day(day: int, after_check_id: int, last_check_id: int) -> None:
    hours = ", ".join(str(day * 24 + hour) for hour in range(24))
    _execute(
        f"""
        INSERT INTO probing_dailysummary (period, port_check_id, {", ".join(Tally._fields)})
        SELECT %s, port_check_id, {", ".join(f"SUM({column})" for column in Tally._fields)}
        FROM probing_hourlysummary
        WHERE period IN ({hours}) AND port_check_id > %s AND port_check_id <= %s
        GROUP BY port_check_id
        ON CONFLICT DO NOTHING
        """,
        [day, after_check_id, last_check_id],
    )


def load_names(hosts: Collection[str]) -> list[tuple[str, str, str, int]]:
    return _fetch(
        f"""
        SELECT host, family, addresses, expires_ms FROM probing_resolvedname
        WHERE host IN {bulk.json_table({"name": "text"})}
        """,
        [bulk.as_json([(host,) for host in hosts])],
    )


def save_names(rows: Sequence[tuple[str, str, str, int]]) -> None:
    answer = ("addresses", "expires_ms")
    bulk.insert(ResolvedName, ("host", "family", *answer), rows, or_update=answer)


def _skip_locked() -> str:
    return "FOR NO KEY UPDATE SKIP LOCKED" if bulk.is_postgres() else ""


def _execute(statement: str, parameters: Any) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)


def _fetch(statement: str, parameters: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return list(cursor.fetchall())


def _fetch_each(query: str, parameters: Sequence[Sequence[Any]]) -> list[Any]:
    """The rows of the query for each set of parameters, in one round trip."""
    if not parameters:
        return []
    return _fetch(" UNION ALL ".join([query] * len(parameters)), list(chain(*parameters)))
