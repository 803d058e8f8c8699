import subprocess
import sys
from importlib import import_module

import pytest

from monitoring.compat import MOVED
from tests.support.stack import ROOT


@pytest.mark.parametrize("old", [old for old in MOVED if ":" not in old])
def test_an_old_module_has_the_names_of_the_new_one(old):
    new = import_module(MOVED[old])
    names = [name for name in vars(new) if not name.startswith("_")]
    names = [name for name in names if f"{old}:{name}" not in MOVED]
    assert all(getattr(import_module(old), name) is getattr(new, name) for name in names)
    assert set(names) <= set(dir(import_module(old)))


@pytest.mark.parametrize("old", [old for old in MOVED if ":" in old])
def test_an_old_name_is_the_new_object(old):
    module, name = old.split(":")
    home, _, new_name = MOVED[old].rpartition(":")
    new = import_module(home or MOVED.get(module, module))
    assert getattr(import_module(module), name) is vars(new)[new_name]


def test_every_way_to_import_works_without_django():
    program = """
import sys
import monitoring.standing
from monitoring import spans
from monitoring.standing import *
from monitoring.state import State
assert monitoring.standing.Standing is Standing is State
assert spans.span(60) == "1 min"
assert "django" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=False).returncode == 0


@pytest.mark.parametrize("module", ["monitoring.standing", "portchecks.operations.models"])
def test_a_name_that_never_was_is_still_an_error(module):
    assert not hasattr(import_module(module), "Nothing")
    with pytest.raises(ModuleNotFoundError):
        import_module(f"{module}.nothing")
