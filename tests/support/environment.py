import os

_SETTINGS = ("DATABASE_URL", "REDIS_URL", "EMAIL_URL", "SECRET_KEY")
_PREFIXES = ("PORTCHECKS_", "CELERY_", "DJANGO_", "PG")


def isolated_environment(data_dir):
    """This process's environment without anything that points at a real installation or proxy."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name not in _SETTINGS
        and not name.startswith(_PREFIXES)
        and not name.lower().endswith("_proxy")
    }
    return kept | {"PORTCHECKS_DATA_DIR": str(data_dir), "PORTCHECKS_ALLOWED_NETWORKS": "loopback"}
