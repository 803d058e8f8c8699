from django.apps import AppConfig
from django.core import checks

from portchecks.operations.checks import LANES_TAG, check_lanes


class OperationsConfig(AppConfig):
    name = "portchecks.operations"

    def ready(self) -> None:
        checks.register(check_lanes, LANES_TAG)
