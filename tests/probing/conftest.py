import pytest

from portchecks.inventory.models import CheckState


@pytest.fixture
def state():
    return lambda check: CheckState.objects.get(pk=check.pk)
