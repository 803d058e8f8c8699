from contextlib import contextmanager

import psycopg


@contextmanager
def read_only(url):
    """As after a failover: connections break, and those made meanwhile stay read-only."""
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute("ALTER DATABASE postgres SET default_transaction_read_only = on")
        admin.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
        )
        try:
            yield
        finally:
            admin.execute("ALTER DATABASE postgres RESET default_transaction_read_only")
