"""The entry point behind `manage.py` and the installed `portchecks` command."""

import sys

from django.core.management import execute_from_command_line
from django.db import InternalError, OperationalError, ProgrammingError

from portchecks import __version__
from portchecks.database_errors import Outage, outage_of


def main() -> None:
    # Django would answer with its own, also after the name of a command.
    if sys.argv[1:] == ["version"] or "--version" in sys.argv[1:]:
        sys.stdout.write(f"{__version__}\n")
        return
    try:
        execute_from_command_line(sys.argv)
    except (InternalError, OperationalError, ProgrammingError) as error:
        if "--traceback" in sys.argv:
            raise
        cause = str(error).partition("\n")[0]
        if (outage := outage_of(error)) and outage != Outage.UNREACHABLE:
            sys.exit(f"{outage.headline}: {cause}")
        sys.exit(
            f"The database cannot be used: {cause}\n"
            "Check DATABASE_URL, and that `migrate` or `up` has been run."
        )
