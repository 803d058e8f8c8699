"""Importing `config` reads the settings and makes the Celery app current in any process."""

import gc
import os
import sys
from importlib import import_module

from django.core.exceptions import ImproperlyConfigured

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
# Celery would run Django's checks, which import every page. A worker runs the lanes' own.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")
# At Python's 700, the collector walks a batch, an import or a page over and over while it is built.
gc.set_threshold(100_000)

try:
    import_module("config.settings")
except ImproperlyConfigured as error:
    sys.exit(f"Portchecks cannot start: {error}")

from config.celery import app as celery_app  # noqa: E402

__all__ = ["celery_app"]
