"""Drives the real product against a fleet of loopback targets: `python -m benchmarks --help`."""
