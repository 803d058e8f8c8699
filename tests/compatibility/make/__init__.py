"""Makes a release's fixture."""
