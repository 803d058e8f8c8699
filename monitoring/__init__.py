"""The probing engine. It knows neither Django nor Celery."""

from monitoring import compat

compat.install()
