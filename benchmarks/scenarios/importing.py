"""A large import beside running checks."""

import time
from functools import partial

from benchmarks.product import installed
from benchmarks.punctuality import Timeline
from benchmarks.report import Result
from benchmarks.run import Run
from monitoring.intervals import DAY


def importing(run: Run) -> Result:
    """25,000 and 100,000 rows, while 2,000 ten-second checks run."""
    result, running = Result(), run.checks("running", 2000, interval=10)
    with installed(run) as product:
        product.start()
        product.add(running)
        product.settle()
        start = time.time()
        for rows in (25_000, 100_000):
            checks, path = run.checks(f"rows-{rows}", rows, interval=DAY), run.folder / "rows.csv"
            checks.write_csv(path)
            product.manage("create_team", checks.team, "--owner", "owner@example.test")
            began = time.time()
            product.manage("import_checks", path, "--team", checks.team)
            result.add(f"{len(checks):,} rows", round(time.time() - began, 1), "s", at_most=20)
            if rows < 100_000:
                ids = product.records.id_range(checks.team)
                run.wait("their first probes", 90, partial(product.records.all_probed, ids, began))
        run.wait("letting the last gaps end", 10)
        end = time.time()
    seen = Timeline(run.fleet.sightings(running.targets(), start), 10, start, end).overall()
    result.add_punctuality("The running checks", seen, p99_ms=100)
    return result
