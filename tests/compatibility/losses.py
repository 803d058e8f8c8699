"""What stored data has lost. Anything may be added, and nothing may change or go."""

import csv
import io
from collections import Counter

import yaml
from prometheus_client.parser import text_string_to_metric_families


def in_answers(before, now):
    return list(_in_value("", _parsed(before), _parsed(now)))


def _parsed(answers):
    return {name: _parse(name, answer) for name, answer in answers.items()}


def _parse(name, answer):
    if name.endswith("csv"):
        return list(csv.DictReader(io.StringIO(answer)))
    if name.endswith("yaml"):
        return yaml.safe_load(answer)
    if name.endswith("metrics"):
        return {
            f"{sample.name} {sample.labels.get('server')} {sample.labels.get('port')}": sample[1:3]
            for family in text_string_to_metric_families(answer)
            for sample in family.samples
        }
    return answer


def _in_value(path, before, now):
    if isinstance(before, dict) and isinstance(now, dict):
        for key, value in before.items():
            if key in now:
                yield from _in_value(f"{path} {key}", value, now[key])
            else:
                yield f"{path} {key} is gone".strip()
    elif isinstance(before, list | tuple) and type(now) is type(before) and len(now) == len(before):
        for place, pair in enumerate(zip(before, now, strict=True)):
            yield from _in_value(f"{path}[{place}]", *pair)
    elif before != now:
        yield f"{path} was {before!r}, and is {now!r}".strip()


def in_tables(before, now, transformed=()):
    """`transformed` names the tables, and each `table.column`, to leave out."""
    sentences = []
    for table, rows in before.items():
        if rows and table not in transformed:
            columns = [column for column in rows[0] if f"{table}.{column}" not in transformed]
            sentences += _in_table(table, columns, rows, now.get(table, []))
    return sentences


def _in_table(table, columns, before, now):
    def lost(*columns):
        return _count(before, columns) - _count(now, columns)

    if len(now) < len(before):
        return [f"{table} had {len(before)} rows, and has {len(now)}"]
    if changed := [column for column in columns if lost(column)]:
        return [f"{table}.{column} has lost values" for column in changed]
    return [f"{table} has lost the row {row}" for row in lost(*columns)]


def _count(rows, columns):
    return Counter(repr([row.get(column, "(gone)") for column in columns]) for row in rows)
