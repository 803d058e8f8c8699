"""Tells open pages that their team has changed. It reads the database, and needs no queue."""
