"""Leaves a `Worker` row while a worker runs, and a record and a log line for each death in it.

The monitor is a process beside the pool. So it never blocks the worker's parent on the database,
sees deaths that give the dying no time to speak, and outlives the parent by a moment.
"""
