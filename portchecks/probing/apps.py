from importlib import import_module

from django.apps import AppConfig


class ProbingConfig(AppConfig):
    name = "portchecks.probing"

    def ready(self) -> None:
        import_module("portchecks.probing.scheduling")  # It listens to the write path.
