from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.management import BaseCommand, CommandError, call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import Model

from portchecks import internals
from portchecks.accounts.models import Team, User
from portchecks.operations.runtime.database import sole_use_of_data_folder

_SOURCE = "embedded"


class Command(BaseCommand):
    help = "Copy the embedded database, whole, into the empty PostgreSQL at DATABASE_URL."
    requires_system_checks = ()

    def handle(self, *args: Any, **options: Any) -> None:
        embedded = settings.PORTCHECKS_EMBEDDED_DATABASE
        if connection.vendor != "postgresql":
            raise CommandError("Set DATABASE_URL to the PostgreSQL database to move into.")
        if not embedded["NAME"].exists():
            raise CommandError(f"There is no embedded database at {embedded['NAME']}.")
        internals.add_database(_SOURCE, embedded)
        with sole_use_of_data_folder():
            call_command("migrate", verbosity=0, skip_checks=True)
            if User.objects.exists() or Team.objects.exists():
                raise CommandError("The PostgreSQL database is in use already. Nothing was copied.")
            call_command("migrate", database=_SOURCE, verbosity=0, skip_checks=True)
            rows = _copy_all()
        self.stdout.write(f"Copied {rows:,} rows. {embedded['NAME']} is no longer needed.")


def _copy_all() -> int:
    models = [m for m in apps.get_models(include_auto_created=True) if not m._meta.proxy]
    tables = [model._meta.db_table for model in models]
    # Foreign keys are checked at the commit, so the order of the tables does not matter.
    with transaction.atomic(_SOURCE), transaction.atomic(), connection.cursor() as cursor:
        for statement in connection.ops.sql_flush(no_style(), tables):
            cursor.execute(statement)
        rows = sum(_copy(model, cursor) for model in models)
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
        cursor.execute("ANALYZE")
    return rows


def _copy(model: type[Model], cursor: Any) -> int:
    """Row for row. Saving models would stamp each with a new creation time."""
    fields, quote = model._meta.concrete_fields, connection.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    source = model._base_manager.using(_SOURCE).values_list(*(field.attname for field in fields))
    with cursor.copy(f"COPY {quote(model._meta.db_table)} ({columns}) FROM STDIN") as copy:
        for row in source.iterator():
            values = zip(fields, row, strict=True)
            copy.write_row([field.get_db_prep_save(value, connection) for field, value in values])
    return model._base_manager.count()
