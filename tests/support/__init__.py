"""Real parts for tests and benchmarks: ports, servers and the product itself."""
