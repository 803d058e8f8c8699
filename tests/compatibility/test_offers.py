"""A program that was written against a release keeps working."""

import pytest

from tests.compatibility import offers, survey
from tests.compatibility.installation import restored
from tests.compatibility.release import all_stored


@pytest.mark.parametrize("stored", all_stored(["sqlite"]), ids=lambda stored: stored.release.name)
def test_all_that_was_offered_still_is(stored):
    released = stored.offers
    for key in offers.only(released, *offers.LIVE_AREAS):  # test_unfinished_work.py has those.
        del released[key]
    with restored(stored) as product:
        product.migrate()
        today = survey.offers_of(product, stored.kept, survey.python_names_in(released))
    broken = offers.broken(released, today)
    assert not broken, "\n".join(broken)
