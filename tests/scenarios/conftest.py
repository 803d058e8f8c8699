from contextlib import ExitStack

import pytest

from tests.support.services import Postgres, Redis
from tests.support.stack import Stack


@pytest.fixture
def install():
    """Make an installation: embedded, or on its own PostgreSQL and Redis."""
    with ExitStack() as exits:

        def install(kind="embedded", **settings):
            if kind == "services":
                settings["DATABASE_URL"] = exits.enter_context(Postgres(fsync="off")).url
                settings["REDIS_URL"] = exits.enter_context(Redis()).url
            return exits.enter_context(Stack(**settings))

        yield install
