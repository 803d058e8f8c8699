"""A reader for each format. Each yields entries, and leaves its problems and notes in `Findings`."""
