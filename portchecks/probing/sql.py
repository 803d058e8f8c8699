"""The statements on the probe path, where the ORM would cost more than the probe.

Each takes its rows as one JSON parameter, which both databases unpack at C speed. Reads leave
other conditions to their callers: if stale statistics say that a condition matches no row,
PostgreSQL unpacks the JSON again for every row that does match, which takes seconds.
"""

import json
from collections.abc import Collection, Sequence
from dataclasses import fields
from operator import attrgetter
from typing import Any

from django.db import connection

from monitoring.standing import Standing, Tally

_STATE_COLUMNS = [field.name for field in fields(Standing)]
_STATE_TEXTS = {"observed", "reason", "addresses", "latest", "confirmed"}
_state_values = attrgetter(*_STATE_COLUMNS)


def release_locks_if_frozen() -> None:
    """End this transaction if its process freezes, or its host is cut off, while it holds locks."""
    if _postgres():
        _execute("SET LOCAL idle_in_transaction_session_timeout = '10s'", None)


def claim_slots(
    intervals: Sequence[int], current_ms: int, horizon_ms: int, limit: int
) -> list[tuple[int, int, int]]:
    """Advance what is due before the horizon. Returns (slot, check id, interval) for each.

    A check that is several slots behind `current_ms` jumps to the last of them.
    """
    step = '"interval" * 1000'
    behind = "CASE WHEN next_slot_ms < %(current)s THEN %(current)s - next_slot_ms ELSE 0 END"
    due = f"""
        SELECT port_check_id FROM inventory_schedule
        WHERE "interval" IN ({", ".join(str(int(interval)) for interval in intervals)})
            AND next_slot_ms < %(horizon)s
        ORDER BY next_slot_ms LIMIT %(limit)s {_skip_locked()}
    """
    # As an array, PostgreSQL looks the ids up instead of joining against the whole table.
    return _fetch(
        f"""
        UPDATE inventory_schedule
        SET next_slot_ms = next_slot_ms + (({behind}) / ({step}) + 1) * {step}
        WHERE port_check_id {f"= ANY(ARRAY({due}))" if _postgres() else f"IN ({due})"}
        RETURNING next_slot_ms - {step}, port_check_id, "interval"
        """,
        {"current": current_ms, "horizon": horizon_ms, "limit": limit},
    )


def load_probes(entries: Sequence[Sequence[int]]) -> list[tuple[Any, ...]]:
    """For each (check id, due): a `Probe`'s fields, its check's last due time, and `paused`."""
    return _fetch(
        f"""
        SELECT c.id, s.host, s.family, c.port, c.timeout, c.expected, c."interval",
            c.confirmations, st.revision, s.team_id, {_number(1)}, st.last_due_ms, c.paused
        FROM {_rows()}
        JOIN inventory_check c ON c.id = {_number(0)}
        JOIN inventory_server s ON s.id = c.server_id
        JOIN inventory_checkstate st ON st.port_check_id = c.id
        """,
        [json.dumps(entries)],
    )


def lock_standings(check_ids: Collection[int]) -> dict[int, Standing]:
    """Leaves out rows that are locked, so that a long import never holds up recording."""
    rows = _fetch(
        f"""
        SELECT {", ".join(_STATE_COLUMNS)} FROM inventory_checkstate
        WHERE port_check_id IN (SELECT {_number(0)} FROM {_rows()}) {_skip_locked()}
        """,
        [json.dumps([(check_id,) for check_id in check_ids])],
    )
    return {row[0]: Standing(*row) for row in rows}


def save_standings(standings: Collection[Standing]) -> None:
    key, *columns, recent = _STATE_COLUMNS
    rows = [_state_values(standing) for standing in standings]
    with connection.cursor() as cursor:
        if not _postgres():
            # SQLite's JSON has no way to carry bytes, and a statement costs no round trip.
            assignments = ", ".join(f"{column} = %s" for column in (*columns, recent))
            cursor.executemany(
                f"UPDATE inventory_checkstate SET {assignments} WHERE {key} = %s",
                [(*row[1:], row[0]) for row in rows],
            )
            return
        assignments = ", ".join(
            f"{column} = {_text(at) if column in _STATE_TEXTS else _number(at)}"
            for at, column in enumerate(columns, start=1)
        )
        cursor.execute(
            f"""
            UPDATE inventory_checkstate
            SET {assignments}, {recent} = decode({_text(len(columns) + 1)}, 'hex')
            FROM {_rows()} WHERE {key} = {_number(0)}
            """,
            [json.dumps(rows, default=bytes.hex, separators=(",", ":"))],
        )


def add_hourly_summaries(rows: Sequence[Sequence[int]]) -> None:
    """Each row is an hour, a check id and a `Tally`."""
    _add_counts("probing_hourlysummary", ("period", "port_check_id"), Tally._fields, rows)


def add_punctuality(rows: Sequence[Sequence[int]]) -> None:
    _add_counts("probing_punctuality", ("team_id", "hour", "bucket_ms"), ("slots",), rows)


def sum_day(day: int, after_check_id: int, last_check_id: int) -> None:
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
        WHERE host IN (SELECT {_text(0)} FROM {_rows()})
        """,
        [json.dumps([(host,) for host in hosts])],
    )


def save_names(rows: Sequence[tuple[str, str, str, int]]) -> None:
    _upsert(
        "probing_resolvedname (host, family, addresses, expires_ms)",
        [_text(0), _text(1), _text(2), _number(3)],
        "(host, family) DO UPDATE SET addresses = excluded.addresses,"
        " expires_ms = excluded.expires_ms",
        rows,
    )


def _add_counts(
    table: str, keys: Sequence[str], counts: Sequence[str], rows: Sequence[Sequence[int]]
) -> None:
    sums = ", ".join(f"{column} = {table}.{column} + excluded.{column}" for column in counts)
    _upsert(
        f"{table} ({', '.join((*keys, *counts))})",
        [_number(at) for at in range(len(keys) + len(counts))],
        f"({', '.join(keys)}) DO UPDATE SET {sums}",
        rows,
    )


def _upsert(target: str, values: Sequence[str], on_conflict: str, rows: Sequence[Any]) -> None:
    # Sorted rows are locked in one order by everyone. SQLite's parser needs the WHERE.
    if rows:
        _execute(
            f"INSERT INTO {target} SELECT {', '.join(values)} FROM {_rows()} WHERE true"
            f" ON CONFLICT {on_conflict}",
            [json.dumps(sorted(rows))],
        )


def _postgres() -> bool:
    return connection.vendor == "postgresql"


def _skip_locked() -> str:
    return "FOR NO KEY UPDATE SKIP LOCKED" if _postgres() else ""


def _rows() -> str:
    return "jsonb_array_elements(%s::jsonb) AS r(value)" if _postgres() else "json_each(%s) AS r"


def _text(at: int) -> str:
    return f"(r.value ->> {at})" if _postgres() else f"json_extract(r.value, '$[{at}]')"


def _number(at: int) -> str:
    return f"{_text(at)}::bigint" if _postgres() else _text(at)


def _execute(statement: str, parameters: Any) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)


def _fetch(statement: str, parameters: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return list(cursor.fetchall())
