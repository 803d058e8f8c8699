"""Pages that keep themselves current. They learn of changes from the database, with no queue."""
