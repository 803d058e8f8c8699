"""Faults on real processes. `make chaos` plays many at random; CI plays each kind once."""
