"""The probing engine. It knows neither Django nor Celery."""
