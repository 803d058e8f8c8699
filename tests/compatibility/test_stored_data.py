"""What a release stored reads the same after `migrate`."""

import pytest

from tests.compatibility import losses, survey
from tests.compatibility.installation import restored
from tests.compatibility.release import all_stored
from tests.compatibility.transformed import TRANSFORMED

pytestmark = pytest.mark.parametrize("stored", all_stored(), ids=str)


def test_no_row_is_lost_and_every_answer_is_the_same(stored):
    with restored(stored) as product:
        before = product.database.tables()
        product.migrate()
        lost = losses.in_tables(before, product.database.tables(), TRANSFORMED)
        lost += losses.in_answers(stored.answers, survey.read(product, stored.kept)[0])
    assert not lost, "\n".join(lost)


@pytest.mark.slow
def test_its_exports_import_to_the_same_checks(stored):
    exported, again = {form: stored.answers[form] for form in ("csv", "yaml")}, {}
    with restored(stored) as product:
        product.migrate()
        for form, text in exported.items():
            file = product.folder / f"checks.{form}"
            file.write_text(text)
            product.manage("create_team", form, "--owner", f"owner@{form}.test")
            product.manage("import_checks", file, "--team", form)
            again[form] = product.manage("export_checks", "--team", form, "--format", form).stdout
    lost = losses.in_answers(exported, again)
    assert not lost, "\n".join(lost)
