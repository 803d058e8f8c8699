"""Who is told about the lanes' health, and who may read it."""
