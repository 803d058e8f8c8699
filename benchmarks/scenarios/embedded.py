"""The default installation: `up` on SQLite, with no other service."""

from benchmarks.product import installed
from benchmarks.report import Result
from benchmarks.run import Run
from benchmarks.scenarios.scale import steady_state


def embedded(run: Run) -> Result:
    """`manage.py up` idle, then with 5,000 one-minute checks."""
    result = Result()
    with installed(run, embedded=True) as product:
        product.up()
        run.wait("letting start-up pass", 10)
        idle = run.measure(product.parts, min(30, run.options.window)).summary()
        result.add("Idle: CPU", idle["cpu_percent_of_core"], "% of a core", at_most=5)
        result.add("Idle: memory", idle["peak_pss_mb"], "MB", at_most=500)
        result.usage["Idle"] = idle
        checks = run.checks("load", 5000)
        product.add(checks)
        steady_state(run, product, result, [checks], p99_ms=100)
        locked = product.count_in_logs("database is locked")
        result.add('"database is locked" in the logs', locked, at_most=0)
    return result
