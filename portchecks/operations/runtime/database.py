from django.db import connection


def keep_connections() -> None:
    """For processes that are not the web server, where each request has a thread of its own."""
    connection.settings_dict.update(CONN_MAX_AGE=None, CONN_HEALTH_CHECKS=True)
