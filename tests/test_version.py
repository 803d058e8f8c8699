import pytest

from config.cli import main
from portchecks import __version__


@pytest.mark.parametrize("arguments", [["--version"], ["version"], ["lanes", "--version"]])
def test_the_version_is_ours(arguments, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["portchecks", *arguments])
    main()
    assert capsys.readouterr().out == f"{__version__}\n"
