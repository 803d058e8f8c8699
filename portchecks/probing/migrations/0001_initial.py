import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="DailySummary",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "period",
                        "port_check_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("port_check_id", models.BigIntegerField()),
                ("connect_total_us", models.BigIntegerField()),
                ("period", models.IntegerField()),
                ("probes", models.IntegerField()),
                ("deviations", models.IntegerField()),
                ("unknowns", models.IntegerField()),
                ("missed", models.IntegerField()),
                ("connects", models.IntegerField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="HourlySummary",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "period",
                        "port_check_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("port_check_id", models.BigIntegerField()),
                ("connect_total_us", models.BigIntegerField()),
                ("period", models.IntegerField()),
                ("probes", models.IntegerField()),
                ("deviations", models.IntegerField()),
                ("unknowns", models.IntegerField()),
                ("missed", models.IntegerField()),
                ("connects", models.IntegerField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="LaneTick",
            fields=[
                ("queue", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("at_ms", models.BigIntegerField(default=0)),
                ("took_ms", models.IntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="ResolvedName",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "host",
                        "family",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("host", models.CharField(max_length=253)),
                ("family", models.CharField(max_length=4)),
                ("addresses", models.TextField()),
                ("expires_ms", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="SummingCursor",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.IntegerField()),
                ("after_check_id", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Batch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("queue", models.CharField(max_length=32)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("given_up", "Given Up"),
                        ],
                        default="waiting",
                        max_length=8,
                    ),
                ),
                ("entries", models.JSONField(default=list)),
                ("size", models.IntegerField()),
                ("on_demand", models.BooleanField(default=False)),
                ("attempts", models.SmallIntegerField(default=0)),
                ("silent_ticks", models.SmallIntegerField(default=0)),
                ("worker", models.CharField(blank=True, max_length=200)),
                ("created_ms", models.BigIntegerField()),
                ("sent_ms", models.BigIntegerField()),
                ("started_ms", models.BigIntegerField(null=True)),
                ("finished_ms", models.BigIntegerField(null=True)),
                ("probes", models.IntegerField(default=0)),
                ("missed", models.BigIntegerField(default=0)),
                ("lateness", models.JSONField(default=dict)),
                ("faults", models.JSONField(default=dict)),
                ("lookups", models.IntegerField(default=0)),
                ("failed_lookups", models.IntegerField(default=0)),
            ],
            options={
                "verbose_name_plural": "batches",
                "indexes": [models.Index(fields=["queue", "finished_ms"], name="batch_finished")],
            },
        ),
        migrations.CreateModel(
            name="Punctuality",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "team_id",
                        "hour",
                        "bucket_ms",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("hour", models.IntegerField(db_index=True)),
                ("bucket_ms", models.IntegerField()),
                ("slots", models.BigIntegerField()),
                (
                    "team",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.team",
                    ),
                ),
            ],
        ),
    ]
