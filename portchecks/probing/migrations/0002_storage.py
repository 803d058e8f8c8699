"""PostgreSQL storage settings for the tables that probing rewrites or prunes all day."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

OPTIONS: dict[str, dict[str, float]] = {
    # Room in each page lets a probe rewrite its row in place, with no index write or vacuum.
    "inventory_checkstate": {"fillfactor": 80},
    "probing_resolvedname": {"fillfactor": 80},
    # Every row is dead within an interval, so vacuum must not be paced.
    "inventory_schedule": {"autovacuum_vacuum_cost_delay": 0},
    # The default waits until a fifth of the table is dead.
    "probing_hourlysummary": {"autovacuum_vacuum_scale_factor": 0.03},
    "probing_dailysummary": {"autovacuum_vacuum_scale_factor": 0.03},
}


def set_options(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    if schema_editor.connection.vendor == "postgresql":
        for table, options in OPTIONS.items():
            for name, value in options.items():
                schema_editor.execute(f"ALTER TABLE {table} SET ({name} = {value})")


class Migration(migrations.Migration):
    dependencies = [("probing", "0001_initial")]
    operations = [migrations.RunPython(set_options, migrations.RunPython.noop)]
