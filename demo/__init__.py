"""`make demo`: a scratch installation that watches loopback servers of its own."""
