"""The entry point behind `manage.py` and the installed `portchecks` command."""

import sys

from django.core.management import execute_from_command_line


def main() -> None:
    execute_from_command_line(sys.argv)
