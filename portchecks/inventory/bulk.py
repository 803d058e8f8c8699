"""Inserts many rows of plain values. bulk_create spends several times longer building its SQL."""

import json
from collections.abc import Sequence
from typing import Any

from django.db import connection
from django.db.models import Model


def insert(
    model: type[Model],
    columns: Sequence[str],
    rows: Sequence[Sequence[Any]],
    *,
    or_update: Sequence[str] = (),
) -> None:
    """Other columns get their defaults. A row whose key exists has `or_update` overwritten."""
    if not rows:
        return
    quote = connection.ops.quote_name
    fields = {str(field.column): field for field in model._meta.concrete_fields}
    blank = model()
    defaults = {
        column: field.get_db_prep_save(field.pre_save(blank, add=True), connection)
        for column, field in fields.items()
        if column not in columns and not field.primary_key
    }
    names = ", ".join(map(quote, [*defaults, *columns]))
    head = f"INSERT INTO {quote(model._meta.db_table)} ({names})"
    tail = ""
    if or_update:
        updates = ", ".join(f"{name} = EXCLUDED.{name}" for name in map(quote, or_update))
        tail = f"ON CONFLICT ({quote(str(model._meta.pk.column))}) DO UPDATE SET {updates}"

    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # psycopg would spell out an array in Python, value by value.
            cells = ", ".join(
                f"(cells ->> {at})::{fields[name].db_type(connection)}"
                for at, name in enumerate(columns)
            )
            source = "jsonb_array_elements(%s::jsonb) AS cells"
            cursor.execute(
                f"{head} SELECT {'%s, ' * len(defaults)}{cells} FROM {source} {tail}",
                [*defaults.values(), json.dumps(rows)],
            )
        else:
            marks = ", ".join(["%s"] * (len(defaults) + len(columns)))
            cursor.executemany(
                f"{head} VALUES ({marks}) {tail}", [(*defaults.values(), *row) for row in rows]
            )
