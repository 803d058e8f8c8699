"""What a check takes on disk once its history is as long as it gets."""

from benchmarks.product import installed
from benchmarks.report import Result
from benchmarks.run import Run

_DAYS_BETWEEN_INCIDENTS = 30
_FILL = f"from benchmarks.fill_history import fill; fill({_DAYS_BETWEEN_INCIDENTS})"


def history_size(run: Run) -> Result:
    """1,000 checks at full retention on PostgreSQL, each with an incident a month."""
    checks = run.checks("load", 1000)
    with installed(run) as product:
        product.manage("migrate")
        empty = product.records.table_bytes()
        product.add(checks)
        product.manage("shell", "-c", _FILL)
        full = product.records.table_bytes()
    grown = {table: size - empty[table] for table, size in full.items() if size > empty[table]}
    result = Result(details={"days_between_incidents": _DAYS_BETWEEN_INCIDENTS})
    for table, size in grown.items():
        result.add(table, round(size / len(checks) / 1000, 1), "KB")
    total = round(sum(grown.values()) / len(checks) / 1000, 1)
    result.add("A check, with indexes", total, "KB", at_most=100)
    return result
