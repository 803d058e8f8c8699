import shutil
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import connection

_KEPT_FILES = ("secret_key", "metrics_token", ".env")


class Command(BaseCommand):
    help = "Copy a running embedded installation into a new folder that works as a data folder."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path)

    def handle(self, *args: Any, folder: Path, **options: Any) -> None:
        if connection.vendor != "sqlite":
            raise CommandError("This installation is on PostgreSQL. Back it up with pg_dump.")
        database = Path(connection.settings_dict["NAME"])
        if not database.exists():
            raise CommandError(f"There is no database at {database}. Check PORTCHECKS_DATA_DIR.")
        try:
            folder.mkdir(mode=0o700, parents=True)
        except OSError as error:
            raise CommandError(f"Cannot make the new folder {folder}: {error.strerror}.") from None
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(folder / database.name)])
        for name in _KEPT_FILES:
            if (settings.PORTCHECKS_DATA_DIR / name).exists():
                shutil.copy(settings.PORTCHECKS_DATA_DIR / name, folder)
        self.stdout.write(
            f"Backed up to {folder}. To restore, point PORTCHECKS_DATA_DIR at a copy."
        )
