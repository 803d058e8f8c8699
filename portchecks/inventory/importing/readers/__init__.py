"""A reader for each format. Each yields entries, and leaves problems and notes in `Diagnostics`."""
